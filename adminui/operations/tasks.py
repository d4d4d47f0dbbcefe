from adminui.operations import duties, engine, pulse, queues

queues.every(1)(engine.sweep)
queues.every(2)(duties.sweep)
queues.every(pulse.EVERY)(pulse.beat_is_alive)

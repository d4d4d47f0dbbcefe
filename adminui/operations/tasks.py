from adminui.operations import duties, engine, queues

queues.every(1)(engine.sweep)
queues.every(2)(duties.sweep)

import threading
from concurrent.futures import ThreadPoolExecutor

from django.db import connections


def race(*actions):
    """Run each on its own thread and connection, all let go at once. Returns their results or exceptions."""
    gate = threading.Barrier(len(actions))

    def run(action):
        gate.wait()
        try:
            return action()
        except Exception as error:
            return error
        finally:
            connections.close_all()

    with ThreadPoolExecutor(len(actions)) as threads:
        return list(threads.map(run, actions))

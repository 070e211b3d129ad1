import threading
import time

from notif_workers.runtime.redis_files import sync


def keep_synced(data):
    """As `up` does for its Redis, so that the disk has the same work."""

    def sync_for_ever():
        while True:
            time.sleep(0.5)
            sync(data)

    threading.Thread(target=sync_for_ever, daemon=True).start()

"""One producer of the campaign: FIRST STEP END RATE UNFOLDED_EVERY. It writes each receipt to receipts-FIRST.txt."""

import sys
import time

from notif_router import emit, log_llm_call

FAULTS = ("alpha", "bravo", "charlie", "delta", "echo", "foxtrot", "golf", "hotel", "india", "juliet")
# These fold in a channel that has a webhook, and the others in the bot's.
FAULTS_BY_WEBHOOK = FAULTS[7:]


def kind_of(number, unfolded_every):
    return {0: "by_bot", 1: "by_webhook"}.get(number % unfolded_every) or FAULTS[number % 10]


def main(first, step, end, rate, unfolded_every):
    start = time.monotonic()
    with open(f"receipts-{first}.txt", "w") as receipts:
        for sent, number in enumerate(range(first, end, step)):
            time.sleep(max(0, start + sent / rate - time.monotonic()))
            kind = kind_of(number, unfolded_every)
            print(kind, number, emit(kind, f"n={number};", source="chaos").status, file=receipts)
            if number % 20 == 0:
                receipt = log_llm_call(model="m", success=True)
                print("call", receipt.id, receipt.status, file=receipts)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))

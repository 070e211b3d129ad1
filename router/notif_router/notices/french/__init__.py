"""Our words in French, by their English.

`FRENCH` has the phrases, which are looked up before their values are filled in. `FRENCH_DIAGNOSES` has the causes,
mends and reasons, which `diagnoses.py` recognises once they are finished sentences. In a diagnosis that has values,
a brace that stands for itself is single in the English and doubled in the French. `messages.py` has the messages of
our own events, which are recognised in the same way.
"""

from notif_router.notices.french.console import CONSOLE
from notif_router.notices.french.delivery import DELIVERY
from notif_router.notices.french.health import HEALTH
from notif_router.notices.french.posts import POSTS
from notif_router.notices.french.reasons import REASONS
from notif_router.notices.french.routing_file import ROUTING_FILE

FRENCH = POSTS | CONSOLE
FRENCH_DIAGNOSES = HEALTH | DELIVERY | REASONS | ROUTING_FILE

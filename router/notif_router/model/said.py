"""A stored text that may be a phrase of ours. Its template is stored, so that it can be translated later."""

from typing import Annotated

from pydantic import PlainSerializer, PlainValidator

from notif_router.support.phrases import from_stored, to_stored

Said = Annotated[str, PlainValidator(from_stored), PlainSerializer(to_stored)]

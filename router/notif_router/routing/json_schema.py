"""The routing file's JSON Schema, for editors. `make schema` writes it to config/."""

import json

from notif_router.routing.schema import RoutingFile

_NOTES: dict[str, object] = {"^[$_]": {}}


def json_schema_text() -> str:
    schema = RoutingFile.model_json_schema()
    for section in (schema, *schema["$defs"].values()):
        section["patternProperties"] = _NOTES
        for key in section["properties"].values():
            key.pop("title", None)
            if isinstance(key.get("additionalProperties"), dict):
                key["patternProperties"] = _NOTES
    header = {"$schema": "https://json-schema.org/draft/2020-12/schema", "allowTrailingCommas": True}
    return json.dumps(header | {"allowComments": True} | schema, indent=2, ensure_ascii=False)


if __name__ == "__main__":
    print(json_schema_text())

import json
import random

import pytest
from jsonschema import Draft202012Validator

from aries.tools.schema import MAX_CHARACTERS, portable_schema

TEXT = {"type": "string"}
PLACE = {"type": "object", "properties": {"street": TEXT}}


@pytest.mark.parametrize(
    ("node", "beside", "shown"),
    [
        ({"$ref": "#/properties/origin"}, {}, PLACE),
        ({"$ref": "#/properties/origin/properties/street"}, {}, TEXT),
        ({"$ref": "#/definitions/a~1b%20c"}, {"definitions": {"a/b c": PLACE}}, PLACE),
        ({"$ref": "#/$defs/a/anyOf/1"}, {"$defs": {"a": {"anyOf": [PLACE, TEXT]}}}, TEXT),
        ({"allOf": [{"$ref": "#/properties/origin"}], "description": "To"}, {}, PLACE | {"description": "To"}),
        ({"type": ["string", "null"]}, {}, TEXT),
        ({"type": "array", "items": True}, {}, {"type": "array", "items": {}}),
        ({"$ref": "#"}, {}, {"type": "object"}),
        ({"$ref": "#/nowhere", "description": "To"}, {}, {"description": "To"}),
        ({"$ref": "other.json#/properties/origin"}, {}, {}),
        ({"type": 7, "enum": "a", "properties": []}, {}, {"properties": {}}),
        (True, {}, {}),
    ],
)
def test_a_node_is_resolved_or_given_up_alone(node, beside, shown):
    schema = {"type": "object", "properties": {"origin": PLACE, "to": node}, **beside}
    assert portable_schema(schema)["properties"] == {"origin": PLACE, "to": shown}


def test_references_that_unfold_without_bound_are_cut_short():
    levels = {str(n): {"properties": {key: {"$ref": f"#/$defs/{n + 1}"} for key in "abcdefgh"}} for n in range(30)}
    shown = portable_schema({"$ref": "#/$defs/0", "$defs": levels})
    assert list(shown["properties"]["h"]["properties"]) == list("abcdefgh") and len(json.dumps(shown)) < MAX_CHARACTERS


def any_schema(rng, depth=3):
    def inner():
        return any_schema(rng, depth - 1)

    leaves = [True, False, TEXT, {"type": "integer", "minimum": 1}, {"enum": ["a", 2]}, {"type": ["string", "array"]}]
    if not depth:
        return rng.choice(leaves)
    return rng.choice(
        [
            lambda: rng.choice(leaves),
            lambda: {rng.choice(["anyOf", "oneOf", "allOf"]): [inner() for _ in range(rng.randint(1, 3))]},
            lambda: {"type": "array", "items": rng.choice([inner(), {"$ref": "#/properties/a"}])},
            lambda: {"prefixItems": [inner()], "items": inner()},
            lambda: {
                "properties": {key: inner() for key in rng.sample("ab", rng.randint(0, 2))},
                "required": rng.sample("ab", rng.randint(0, 1)),
                "additionalProperties": rng.random() < 0.7,
            },
        ]
    )()


def any_value(rng, depth=3):
    kind = rng.randrange(3 if depth else 1)
    if kind == 0:
        return rng.choice(["a", "b", 0, 2])
    members = {key: any_value(rng, depth - 1) for key in rng.sample("ab", rng.randint(0, 2))}
    return members if kind == 1 else list(members.values())


def test_the_schema_that_checks_arguments_takes_all_that_the_original_takes():
    rng, taken = random.Random(1), 0
    for _ in range(400):
        schema = {"properties": {"a": any_schema(rng)}}
        original, portable = map(Draft202012Validator, (schema, portable_schema(schema, with_bounds=True)))
        for value in filter(original.is_valid, ({"a": any_value(rng)} for _ in range(15))):
            assert portable.is_valid(value), (schema, value)
            taken += 1
    assert taken > 1000


def test_any_json_gives_a_valid_schema():
    rng = random.Random(2)
    keys = ["type", "properties", "items", "prefixItems", "anyOf", "allOf", "$ref", "enum", "required", "minLength"]

    def junk(depth):
        kind = rng.randrange(4 if depth else 1)
        if kind == 0:
            return rng.choice([None, True, 3, 1.5, "string", "object", "#", "#/anyOf/0", "#/properties/type"])
        members = {key: junk(depth - 1) for key in rng.sample(keys, rng.randint(0, 4))}
        return list(members.values()) if kind == 1 else members

    for _ in range(200):
        shown = portable_schema({"properties": {"a": junk(4)}, "anyOf": junk(3)})
        Draft202012Validator.check_schema(shown)
        assert "$ref" not in shown

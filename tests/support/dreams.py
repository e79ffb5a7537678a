"""A model's replies to the questions of a dream."""

import json

from .scripted_model import say

TASK = say('{"type": "task"}')


def keeps(*quotes, kind="fact", **fields):
    items = [{"quote": each, "keywords": "", "area": "code", "day": ""} | fields for each in quotes]
    return say(json.dumps({"type": kind, "keep": items}))


def compares(relation, old="editor", new="editor"):
    return say(json.dumps({"old": old, "new": new, "relation": relation}))


CHANGED, BOTH = compares("changed"), compares("both")

"""What the model knows of each file, so that it cannot overwrite a change that it has not seen."""

from .. import events as ev


class SeenFiles:
    def __init__(self) -> None:
        self.digests: dict[str, str] = {}

    def apply(self, event: ev.Event) -> None:
        if isinstance(event, ev.EpochStarted):
            self.digests.update(event.seen)
        elif isinstance(event, ev.RuntimeMessage) and event.digest:
            self.digests[event.files[0]] = event.digest
        if not isinstance(event, ev.ToolFinished):
            return
        for each in event.evidence:
            if each.kind == "read":
                self.digests[each.target] = each.digest
            elif each.kind == "file" and each.digest:
                # An edit shows the model only its own lines, not what someone else changed around them.
                edited = each.facts.get("edited_from")
                if edited is None or self.digests.get(each.target, edited) == edited:
                    self.digests[each.target] = each.digest

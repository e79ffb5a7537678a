"""Each finished run as an OpenTelemetry trace, by the GenAI conventions. No prompt, argument or output is sent."""

import asyncio
import logging
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

from ...tools.common.errors import missing_extra
from .. import events as ev
from ..errors import UsageError
from ..views.trace import Span, Timeline

if TYPE_CHECKING:
    from opentelemetry.sdk.trace import TracerProvider

EXPORT_SECONDS = 3

_PROVIDER_NAMES = {"gemini": "gcp.gemini"}


class Telemetry:
    def __init__(self, endpoint: str) -> None:
        try:
            installed = find_spec("opentelemetry.sdk") and find_spec("opentelemetry.exporter.otlp.proto.http")
        except ImportError:
            installed = None
        if not installed:
            raise UsageError(missing_extra("`otel_endpoint`", "otel"))
        self._url = f"{endpoint.removesuffix('/v1/traces')}/v1/traces"
        self._timeline = Timeline()
        self._thread = ThreadPoolExecutor(1, "aries-otel")

    def observe(self, event: ev.Event) -> None:
        self._timeline.apply(event)
        if isinstance(event, ev.RunFinished):
            self._thread.submit(self._export, self._timeline.spans, event)
            self._timeline = Timeline()

    async def close(self) -> None:
        await asyncio.to_thread(self._thread.shutdown)
        if "_provider" in vars(self):
            await asyncio.to_thread(self._provider.shutdown)

    @cached_property
    def _provider(self) -> "TracerProvider":
        from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
        from opentelemetry.sdk.resources import Resource
        from opentelemetry.sdk.trace import TracerProvider
        from opentelemetry.sdk.trace.export import BatchSpanProcessor

        # Without a handler, its complaints about a collector that is down would be printed over the screen.
        logging.getLogger("opentelemetry").addHandler(logging.NullHandler())
        provider = TracerProvider(resource=Resource.create({"service.name": "aries"}), shutdown_on_exit=False)
        provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter(self._url, timeout=EXPORT_SECONDS)))
        return provider

    def _export(self, spans: list[Span], end: ev.RunFinished) -> None:
        from opentelemetry import trace

        tracer = self._provider.get_tracer("aries")
        shared = {"gen_ai.conversation.id": end.session}
        about = {"gen_ai.operation.name": "invoke_agent", "gen_ai.agent.name": "aries"}
        ending: dict[str, Any] = {"aries.status": end.status, "aries.unproven": end.unproven}
        began = spans[0].start if spans else end.time
        root = tracer.start_span(
            "invoke_agent aries", attributes=shared | about | ending, start_time=_nanoseconds(began)
        )
        exported: dict[int, trace.Span] = {}
        for span in spans:
            if span.kind != "run":
                name, attributes = _describe(span)
                kind = trace.SpanKind.CLIENT if span.kind == "model" else trace.SpanKind.INTERNAL
                child = exported[id(span)] = tracer.start_span(
                    name,
                    trace.set_span_in_context(exported[id(span.owner)] if span.owner else root),
                    kind,
                    shared | attributes,
                    start_time=_nanoseconds(span.start),
                )
                child.set_status(trace.StatusCode.UNSET if span.ok else trace.StatusCode.ERROR)
                child.end(_nanoseconds(span.start + (span.seconds or 0)))
        root.set_status(trace.StatusCode.ERROR if end.status == "error" else trace.StatusCode.UNSET)
        root.end(_nanoseconds(end.time))


def _describe(span: Span) -> tuple[str, dict[str, Any]]:
    match span.events[0]:
        case ev.ModelUsed(usage=usage) as reply:
            provider, _, model = reply.model.partition("/")
            own: dict[str, Any] = {} if reply.cost is None else {"aries.cost": reply.cost}
            if isinstance(reply, ev.Reviewed):
                own["aries.review"] = reply.part
            return f"chat {model}", {
                "gen_ai.operation.name": "chat",
                "gen_ai.provider.name": _PROVIDER_NAMES.get(provider, provider),
                "gen_ai.request.model": model,
                "gen_ai.usage.input_tokens": usage.input,
                "gen_ai.usage.output_tokens": usage.output,
                "gen_ai.usage.cache_read.input_tokens": usage.cache_read,
                "gen_ai.usage.cache_creation.input_tokens": usage.cache_write,
            } | own
        case ev.CallMade() as call if span.kind != "approval":
            return f"execute_tool {call.name}", {
                "gen_ai.operation.name": "execute_tool",
                "gen_ai.tool.name": call.name,
                "gen_ai.tool.call.id": call.call_id,
                "aries.check": span.kind == "check",
            }
        case ev.ModelRetry():
            return "chat", {"gen_ai.operation.name": "chat", "error.type": "retried"}
        case _:
            return "approval", {"aries.decision": span.note}


def _nanoseconds(seconds: float) -> int:
    return int(seconds * 1e9)

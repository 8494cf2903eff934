"""Spans, as the OpenTelemetry SDK's exporter gets them."""

import libfx


class Traces:
    def __init__(self):
        from opentelemetry.sdk.trace import TracerProvider
        from opentelemetry.sdk.trace.export import SimpleSpanProcessor
        from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

        self.provider, self._exporter = TracerProvider(shutdown_on_exit=False), InMemorySpanExporter()
        self.provider.add_span_processor(SimpleSpanProcessor(self._exporter))
        self.span = self.provider.get_tracer("app").start_as_current_span
        self.hooks = libfx.OpenTelemetryHooks(self.provider)

    def named(self, start=""):
        spans = sorted(self._exporter.get_finished_spans(), key=lambda span: span.start_time)
        return [span for span in spans if span.name.startswith(start)]

    def tree(self, parent=None):
        below = [span for span in self.named() if (span.parent and span.parent.span_id) == parent]
        return [{span.name: inner} if (inner := self.tree(span.context.span_id)) else span.name for span in below]

"""The native backend's child process."""

from libfx.host_js.bridge import Bridge
from libfx.host_js.child import serve

serve(Bridge)

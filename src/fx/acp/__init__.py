"""fx inside an editor: the Agent Client Protocol, as a view of the event stream.

The `acp` package is slow to import, so only `fx acp` may load this one.
"""

from importlib import import_module

from pydantic import BaseModel

# Half of that time goes to the validators of some 350 models, of which fx uses a dozen. So each waits until it is used.
BaseModel.model_config["defer_build"] = True
try:
    import_module("acp")
finally:
    del BaseModel.model_config["defer_build"]

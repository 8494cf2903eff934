"""Scripts for a parent and its subagents, whose requests come in no fixed order."""

from support.fx import call


def run(task, **more):
    return call("subagent", action="run", task=task, **more)


def play(fx, **scripts):
    """Each script is named by the first word that its session was told. A step may be a function that gives one."""

    def respond(request):
        script = scripts.get(_name(request)) or scripts["otherwise"]
        step = script[sum(message["role"] == "assistant" for message in request.json["messages"])]
        return step() if callable(step) else step

    return fx.model(respond)


def requests_of(server, name):
    return [request for request in server.requests if _name(request) == name]


def _name(request):
    return request.json["messages"][1]["content"].split()[0]

"""Intake, steering, images and routing."""

from hashlib import sha256
from math import inf

from libfx.core import records as r
from simulation.invariants.reading import ended_turns, grouped, records, repeated, taken_up


def a_message_is_stored_once_if_accepted_and_else_never(history):
    for session, journal in history.journals.items():
        stored = sorted(said.id for said in records(journal, r.Said))
        accepted = sorted(m.id for m in history.messages.values() if m.session == session and m.accepted)
        if stored != accepted:
            yield f"{session} accepted {accepted} and stored {stored}"


def prompts_given_together_are_stored_in_order(history):
    """After a failure a prompt may be overtaken, since its sender is told so and sends it again."""
    for burst in [] if history.faults else history.bursts:
        for journal in history.journals.values():
            stored = [said.id for said in records(journal, r.Said) if said.id in burst]
            if stored != [id for id in burst if id in stored]:
                yield f"{burst} were stored as {stored}"


def nothing_is_stored_after_close(history):
    for process, at, _ in history.submits:
        if at > history.closed_at.get(process, inf):
            yield f"{process.name} stored an input after it had closed"


def only_stored_messages_reach_the_model(history):
    for request in history.requests:
        if unknown := set(request.ids) - {said.id for said in records(request.journal[: request.synced], r.Said)}:
            yield f"the model was sent {sorted(unknown)}"


def each_message_reaches_the_model_exactly_once(history):
    for request in history.requests:
        for id in repeated(request.ids):
            yield f"a request carried {id} twice"
    for session, requests in grouped(history.requests, lambda request: request.session):
        if lost := {said.id for said in _standing(history.journals[session], r.Said)} - set(requests[-1].ids):
            yield f"the last request of {session} lacks {sorted(lost)}"


def a_steer_is_in_the_next_request_at_the_latest(history):
    """One request may have been on its way already."""
    for session, journal in history.journals.items():
        requests = [request for request in history.requests if request.session == session and request.by_holder]
        for steer in _standing(journal, r.Steer):
            later = [request for request in requests if steer in records(request.journal, r.Steer)]
            if len(missed := [request for request in later if steer.id not in request.ids]) > 1:
                yield f"{len(missed)} requests were made without {steer.id}"


def messages_are_taken_up_in_the_order_they_were_stored(history):
    for journal in history.journals.values():
        taken = taken_up(journal)
        for kind in (r.Prompt, r.Steer):
            stored = [said.id for said in records(journal, kind) if said.id in taken]
            if stored != [id for id in taken if id in stored]:
                yield f"{stored} were taken up as {taken}"


def a_late_steer_is_in_the_next_turn(history):
    for journal in history.journals.values():
        for turn in ended_turns(journal):
            earlier = records(journal[: turn[0].position], r.Steer)
            waiting = {steer.id for steer in _standing(journal, r.Steer) if steer in earlier}
            asked = records(turn, r.Replied | r.ModelFailed)
            if asked and (left := waiting - set(taken_up(journal[: turn[-1].position]))):
                yield f"{sorted(left)} waited through all of {turn[0].record.turn}"


def an_image_is_stored_before_it_is_named(history):
    for process, _, missing in history.submits:
        for image in missing:
            yield f"{process.name} named {image.sha256:.8} before storing it"


def every_request_carries_the_images_that_were_sent(history):
    for request in history.requests:
        sent = [history.messages[id].png for id in request.ids if history.messages[id].image]
        names = [image.sha256 for message in request.messages for image in message.images]
        if names != [sha256(data).hexdigest() for data in sent] or [request.images.get(n) for n in names] != sent:
            yield f"a request for {request.turn} had the wrong images"


def work_runs_on_the_owner_with_the_senders_store_and_context(history):
    for work in [*history.requests, *history.runs]:
        journal = history.journals[work.session]
        first, message = history.messages[records(journal, r.Said)[0].id], history.messages[work.turn]
        if work.agent != first.via or work.agent[0] != message.via[0] or len(records(journal, r.Created)) != 1:
            yield f"{work.turn} ran on {work.agent}, and {first.via} owns its session"
        if work.by_holder and work.turn != records(work.journal, r.TurnStarted)[-1].turn:
            yield f"work was done with the context of {work.turn}, outside that turn"


def _standing(journal, kind):
    """Messages, but for those whose own turn was cancelled, which may have been before it started."""
    cancelled = {end.turn for end in records(journal, r.TurnEnded) if end.stop_reason == "cancelled"}
    return [said for said in records(journal, kind) if said.id not in cancelled]

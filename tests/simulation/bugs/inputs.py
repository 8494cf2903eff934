"""Bugs in intake, steering, images and routing."""

from unittest.mock import patch

from msgspec.structs import replace

from libfx.api.intake import Intake
from libfx.api.link import Link
from libfx.api.wakes import Wakes
from libfx.core import records as r
from libfx.core import steps
from libfx.core.conversation import Conversation
from libfx.core.state import State
from libfx.engine.images import ContextImages, ImageStore
from libfx.stores.memory import MemoryStore
from simulation.bugs.planting import at_once, bug, deciding, folding, wrapped


@bug("a_message_is_stored_once_if_accepted_and_else_never", "plain_reply", fault="fail_after")
def a_repeated_message_id_is_stored_again():
    def submit(original, store, session, input, origin):
        if (log := store._logs.get(session)) and len(log.entries) < 10:
            log.inputs.clear()
        return original(store, session, input, origin)

    return wrapped(MemoryStore, "submit", submit)


@bug("each_message_reaches_the_model_exactly_once", "steer")
def a_steer_is_placed_twice():
    def add(original, conversation, entry):
        original(conversation, entry)
        if isinstance(entry.record, r.SteerPlaced):
            conversation.messages.append(conversation.messages[-1])

    return wrapped(Conversation, "add", add)


@bug("each_message_reaches_the_model_exactly_once", "steer")
def a_steer_is_dropped():
    def drop(step):
        match step:
            case steps.Write(r.SteerPlaced(steer)):
                return steps.Write(r.SteerDropped(steer))
        return step

    return deciding(drop)


@bug("an_image_is_stored_before_it_is_named", "image_prompt")
def an_image_is_not_stored():
    return patch.object(ImageStore, "put", lambda _, session, image, data: at_once(image))


@bug("prompts_given_together_are_stored_in_order", "image_prompt")
def a_prompt_overtakes_an_image():
    return wrapped(Intake, "in_order", lambda in_order, intake, _: in_order(intake, object()))


@bug("work_runs_on_the_owner_with_the_senders_store_and_context", "routing", "run_in_request")
def a_forwarded_prompt_runs_where_it_was_sent():
    return wrapped(Wakes, "send", lambda send, wakes, session, id, _: send(wakes, session, id, wakes._runtime.agent))


@bug("a_steer_is_in_the_next_request_at_the_latest", "queued_input")
def a_steer_waits_for_a_turn_of_its_own():
    return patch.object(State, "steers", [])


@bug("a_late_steer_is_in_the_next_turn", "queued_input")
def a_steer_is_queued_as_a_prompt():
    return folding(r.Steer, lambda steer: r.Prompt(steer.id, steer.content))


@bug("messages_are_taken_up_in_the_order_they_were_stored", "queued_input")
def the_latest_prompt_runs_first():
    def between_turns(original, state, *args):
        return original(replace(state, queue=state.queue[::-1]), *args)

    return wrapped(steps, "_between_turns", between_turns)


@bug("nothing_is_stored_after_close", "image_prompt", fault="deploy")
def close_does_not_wait_for_input_in_hand():
    return patch.object(Link, "_drain", lambda link, hurry: link.courier.close(hurry=hurry))


@bug("every_request_carries_the_images_that_were_sent", "image_prompt")
def images_are_not_loaded():
    return patch.object(ContextImages, "load", lambda *_: at_once())


@bug("only_stored_messages_reach_the_model", "routing")
def sessions_share_a_conversation():
    shared = []

    def add(original, conversation, entry):
        conversation.messages = shared
        original(conversation, entry)

    return wrapped(Conversation, "add", add)

from support.shell import Shell


def test_a_prompt_is_answered_and_the_terminal_is_left_as_found(fx):
    fx.model(["Hello there."])
    with Shell(fx) as shell:
        shell.ready().send("Hi")
        shell.wait_for("Hello there.")
        assert shell.quit() == 0
        assert shell.is_as_found

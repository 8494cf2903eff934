from surface import answers, declared, python


def surface():
    return [*python.lines(), *declared.lines(), *answers.lines()]

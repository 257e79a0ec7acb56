"""Cuts TensorFlow's and Keras's pages of error text down to their cause."""

import re

from costviewer.graph.text import shortened

_COLOUR = re.compile(r"\x1b\[\d+m")
# The cause follows the last of these.
_PREAMBLE = re.compile(
    r"\A.*(?:Graph execution error:|Exception encountered(?:: | when calling [^\n]*)"
    r"|\nNode: '[^\n]*|\n {4}(?=\w*Error: ))",
    re.DOTALL,
)
_APPENDIX = re.compile(r"\n\s*(?:Arguments received|Original stack|\[\[)|Full object config:")
_HINTS = {
    "Could not locate": "Name its module with --import, or use costviewer.capture(model).",
    "Unrecognized keyword": "A newer Keras may have saved it.",
    "Lambda": "With Python code in a model, call costviewer.capture(model) in Python.",
    "Op type not registered": "Give the module that loads it with --import.",
    "pyfunc_": "A py_function can't be measured, as it lives in the process that defined it.",
}


def cause(error: BaseException) -> str:
    if isinstance(error, MemoryError):
        return "there is not enough memory"
    text = _PREAMBLE.sub("", _COLOUR.sub("", str(error)))
    text = " ".join(_APPENDIX.split(text)[0].split()) or type(error).__name__
    for sign, hint in _HINTS.items():
        if sign in text:
            first_sentence = text.split(". ")[0].rstrip(".")
            return f"{shortened(first_sentence, 200)}. {hint}"
    return shortened(text, 300)

"""Ops that play a part of their own in a graph."""

import re

SENDS = frozenset({"_Send", "_HostSend"})
RECEIVES = frozenset({"_Recv", "_HostRecv"})
PLACEHOLDERS = frozenset({"Placeholder", "PlaceholderV2"})
VARIABLES = frozenset({"Variable", "VariableV2", "VarHandleOp"})
WRITES_VARIABLE = re.compile(r"Assign\w*VariableOp|Resource(?!Gather)\w+|RngReadAndSkip")
# A while loop closes through these.
LOOP_BACK_OPS = frozenset({"NextIteration", "RefNextIteration"})
BRANCHES = frozenset({"Enter", "LoopCond", "NextIteration", "Switch"})
# Nothing reads these at the end of a graph, yet they are not results.
LEFTOVERS = frozenset({"Assert", "Const", "NoOp", "PlaceholderWithDefault", *PLACEHOLDERS})
# The word that stands on a box of this op.
ROLES = {"_Arg": "argument", "_Retval": "result", "Placeholder": "graph input"}

"""Ops that play a part of their own in a graph."""

import re

SENDS = frozenset({"_Send", "_HostSend"})
RECEIVES = frozenset({"_Recv", "_HostRecv"})
ON_HOST = frozenset({"_HostSend", "_HostRecv"})
PLACEHOLDERS = frozenset({"Placeholder", "PlaceholderV2"})
# What the caller feeds; and how a session names it, for a file that has no ops.
FED, FED_NAMES = frozenset({"_Arg", *PLACEHOLDERS}), ("_arg_", "_recv_")
FETCHED, FETCHED_NAMES = frozenset({"_Retval"}), ("_retval_", "_send_")
VARIABLES = frozenset({"Variable", "VariableV2", "VarHandleOp"})
WRITES_VARIABLE = re.compile(r"Assign\w*VariableOp|Resource(?!Gather)\w+|RngReadAndSkip")
# A while loop closes through these.
LOOP_BACK_OPS = frozenset({"NextIteration", "RefNextIteration"})
BRANCHES = frozenset({"Enter", "LoopCond", "NextIteration", "Switch"})
# Nothing reads these at the end of a graph, yet they are not results.
LEFTOVERS = frozenset({"Assert", "Const", "NoOp", "PlaceholderWithDefault", *PLACEHOLDERS})
# The word that stands on a box of this op.
ROLES = {"_Arg": "argument", "_Retval": "result", "Placeholder": "graph input"}
INPUTS = frozenset(
    {
        "_Arg",
        # As PyTorch writes a graph for TensorBoard.
        "IO Node",
        "IteratorGetNext",
        "IteratorGetNextSync",
        "QueueDequeueManyV2",
        "QueueDequeueV2",
        "QueueDequeueUpToV2",
        *PLACEHOLDERS,
    }
)
# They hand their first input on as it is, be it a variable's handle.
PASS_THROUGH = frozenset(
    {
        "Identity",
        "Enter",
        "RefEnter",
        "Merge",
        "Switch",
        "RefSwitch",
        "NextIteration",
        "Exit",
        *SENDS,
        *RECEIVES,
    }
)
READS_VARIABLE = frozenset({"ReadVariableOp", "ResourceGather", "ResourceGatherNd"})
# Also under the names that Grappler and oneDNN give them. Their second input is the kernel.
HAS_KERNEL = re.compile(r"\w*(?:Conv[23]D|Conv2dNative|MatMul)(?!\w*Backprop)\w*")
PLAIN_KERNEL = re.compile(r"DepthwiseConv2d|Conv[23]D|MatMul")
# Their inputs tell them only how large something is.
SHAPE_OPS = re.compile(r"ShapeN?|Size|Rank")
WRITES_ANY_VARIABLE = re.compile(
    rf"{WRITES_VARIABLE.pattern}|Assign(?:Add|Sub)?|\w*Apply\w+|Scatter\w+"
)
# What they make of a weight is a figure about it, such as a penalty, and no longer the weight.
SUMS_UP = re.compile(r"Sum|Mean|Max|Min|L2Loss|\w+Summary(?:V2)?")
RESULTS = frozenset({"_Retval", "IdentityN"})
# The gradient of an output that nothing reads, and the name that such a node gets.
ZEROS = frozenset({"ZerosLike", "zeros_like"})
REARRANGES = frozenset({"Transpose", "Reshape", "ExpandDims", "Squeeze", "Cast"})
# The trace lists what ran in their functions beside them.
CALLS = re.compile(
    r"(?:Stateful)?PartitionedCall|(?:Stateless)?(?:While|If|Case)|For|SymbolicGradient|RemoteCall"
    r"|__(?:inference|forward)_\w+"
)
PLAIN_CALLS = frozenset({"PartitionedCall", "StatefulPartitionedCall"})
# They keep a tensor of each turn of a loop, and give those back.
KEEPS_TURNS = re.compile(
    r"StackPush(?:V2)?|TensorList(?:PushBack|SetItem)|TensorArrayWrite(?:V\d)?"
)
RETURNS_TURNS = re.compile(r"StackPop(?:V2)?|TensorList(?:PopBack|Stack)|TensorArrayGather(?:V\d)?")
# They cut a sequence into the slices that a loop's turns read.
SPLITS_INTO_TURNS = re.compile(r"TensorListFromTensor|TensorArrayScatter(?:V\d)?")
SLICES = frozenset({"StridedSlice", "strided_slice"})
ENTERS = frozenset({"Enter", "RefEnter"})
# They take a tensor through a handle that is no variable's.
POPS = frozenset({"StackPop", "StackPopV2"})
DEQUEUES = re.compile(r"\w*IteratorGetNext\w*|QueueDequeue\w*|\w*_Dequeue\w*")
# Their time is the wait for the input pipeline, and none of the model's.
WAITS_FOR_INPUT = re.compile(r"IteratorGetNext(?:AsOptional|Sync)?")
# They run a whole module of XLA's instructions.
COMPILED_CALLS = re.compile(r"__inference_\w+|_?Xla(?:Run|Launch)\w*")
APPLIES_GRADIENT = re.compile(r"\w*Apply\w+|AssignSubVariableOp")
# They can work on weights or constants alone, and an executor may then run them at any time.
NEEDS_NO_ACTIVATION = re.compile(
    r"Cast|Const|NoOp|Identity|ReadVariableOp|VarHandleOp|Fill|Range|Tile|BroadcastTo|ShapeN?"
    r"|\w*Random\w+|Rng\w+|_(?:Host)?(?:Send|Recv)"
)
XLA_KERNELS = frozenset({"convolution", "dot"})
XLA_SOURCES = frozenset({"parameter", "constant"})
# They move, view or order data, and compute nothing.
XLA_MOVES = frozenset(
    {"bitcast", "reshape", "transpose", "copy", "copy-start", "copy-done"}
    | {"opt-barrier", "after-all", "add-dependency"}
)
# Each element of their result comes from the operand in the same place.
XLA_COMBINES = frozenset({"tuple", "all-reduce", "all-gather", "reduce-scatter"})


def is_fused(op: str) -> bool:
    """Its node has the name of its last part, which hides the convolution or product."""
    return "Fused" in op and bool(HAS_KERNEL.fullmatch(op))


# Before the number in a send's or a receive's name: within a task, and between tasks.
TRANSFER_MARK = r"(?:/_|_[SG])"

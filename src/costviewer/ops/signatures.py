"""How many inputs and outputs common ops have."""

# Each of these takes so many data inputs, and has the attribute T.
INPUT_COUNTS = {
    op: count
    for count, ops in {
        1: "Identity _Retval Relu Relu6 Neg Abs Exp Log Sqrt Square Tanh Sigmoid Softmax MaxPool",
        2: "Add AddV2 Sub Mul RealDiv Maximum Minimum Greater Less Equal MatMul BiasAdd Conv2D "
        "Reshape Transpose Sum Mean Pad Switch ReluGrad",
    }.items()
    for op in ops.split()
}
# The file does not say how many outputs an op has. These are common and certain.
OUTPUT_COUNTS = {"NoOp": 0, "_Retval": 0, "Switch": 2, "Merge": 2} | dict.fromkeys(
    (
        *("Const", "Placeholder", "_Arg", "Identity", "VarHandleOp", "ReadVariableOp"),
        *("VariableV2", "MatMul", "Conv2D", "BiasAdd", "Add", "AddV2", "Sub", "Mul", "Relu"),
        *("Reshape", "Sum", "Mean", "Softmax", "Cast", "Neg", "Greater"),
    ),
    1,
)
# Ops whose attribute N counts their data inputs, and how many inputs it leaves out.
COUNTING_OPS = {"AddN": 0, "Merge": 0, "Pack": 0, "ShapeN": 0, "Concat": 1, "ConcatV2": 1}

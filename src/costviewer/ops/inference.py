"""The attributes that follow from a node's inputs."""

from collections.abc import Sequence

from costviewer.ops.signatures import ANY_TYPE, Attributes, Signature, fits, plain
from costviewer.schema.graph_pb2 import AttrValue


def _lengths(signature: Signature, attributes: Attributes, count: int) -> dict[str, int] | None:
    """Of lists with several lengths, all but one must be known."""
    known = {
        each.length_attr: len(types)
        for each in signature.inputs
        if each.length_attr and (types := signature.types(each, attributes)) is not None
    }

    def total(without: str = "") -> int:
        listed = (known[name] * n for name, n in signature.lengths.items() if name != without)
        return sum(listed) + sum(not each.length_attr for each in signature.inputs)

    unknown = [name for name in signature.lengths if name not in known]
    if not unknown and total() == count:
        return known
    unset = [name for name in signature.lengths if name not in attributes]
    if len(free := unknown or unset or list(signature.lengths)) != 1:
        return None
    length, rest = divmod(count - total(free[0]), signature.lengths[free[0]])
    return known | {free[0]: length} if length >= 0 and not rest else None


def implied_by(
    signature: Signature, attributes: Attributes, given: Sequence[int]
) -> dict[str, AttrValue]:
    """Empty unless the op can take inputs of these types. Unknown types imply nothing."""
    if (lengths := _lengths(signature, attributes, len(given))) is None:
        return {}
    found, scalars, start = dict[str, AttrValue](), dict[str, int](), 0
    for argument in signature.inputs:
        own = given[start : (start := start + lengths.get(argument.length_attr, 1))]
        if argument.number_attr:
            found[argument.number_attr] = AttrValue(i=len(own))
        if argument.type_list_attr and ANY_TYPE not in own:
            found[argument.type_list_attr] = AttrValue()
            found[argument.type_list_attr].list.type.extend(map(plain, own))  # type: ignore[arg-type]
        for dtype in filter(None, map(plain, own)):
            wanted = scalars.setdefault(name, dtype) if (name := argument.type_attr) else None
            if not fits(dtype, wanted or argument.type):
                return {}
    found |= {name: AttrValue(type=dtype) for name, dtype in scalars.items()}  # type: ignore[arg-type]
    for name, value in found.items():
        if (definition := signature.attributes.get(name)) is None:
            return {}
        allowed = definition.allowed_values.list.type
        if allowed and not all(each in allowed for each in value.list.type or [value.type] if each):
            return {}
        if definition.has_minimum and max(value.i, len(value.list.type)) < definition.minimum:
            return {}
    return found

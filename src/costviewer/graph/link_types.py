"""The link types of `nvidia-smi topo -m`: their strengths, and the bandwidths of those."""

import re

import numpy as np

_NVLINK = re.compile(r"NV(\d{1,3})")
# Only the order is nvidia-smi's. SOC is what old drivers call SYS.
_STRENGTHS = {"SYS": 1, "SOC": 1, "NODE": 2, "PHB": 3, "PXB": 4, "PIX": 5}
_ONE_NVLINK = 10
# In GB/s, by strength.
_BANDWIDTHS = {1: 8, 2: 10, 3: 10, 4: 12, 5: 12, _ONE_NVLINK: 25}


def strength_of(link_type: str) -> int | None:
    """None for a type that is not nvidia-smi's."""
    bonded = _NVLINK.fullmatch(link_type)
    return _ONE_NVLINK * int(bonded[1]) if bonded else _STRENGTHS.get(link_type)


def nominal_bandwidth(strength: int) -> int:
    """In bytes a second. It is interpolated between two types, and in proportion past NV1."""
    if strength >= _ONE_NVLINK:
        return _BANDWIDTHS[_ONE_NVLINK] * 10**9 * strength // _ONE_NVLINK
    return round(np.interp(strength, list(_BANDWIDTHS), list(_BANDWIDTHS.values())) * 10**9)

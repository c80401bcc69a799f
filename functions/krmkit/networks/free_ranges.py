"""Offers ranges that nothing uses yet."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable
from ipaddress import ip_network

from krmkit.definitions import Network

_PRIVATE = [ip_network(text) for text in ("10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16", "100.64.0.0/10", "fd00::/8")]


class FreeRanges:
    def __init__(self, taken: Iterable[Network]) -> None:
        # For each family, the starts and ends of what is taken, in one rising list: an odd position is inside.
        self._edges: dict[int, list[int]] = {4: [], 6: []}
        # Where the search from each start has got to, so that many equal ranges cost one pass.
        self._reached: dict[tuple[int, int], int] = {}
        for network in sorted(taken, key=lambda network: (network.version, int(network[0]))):
            self._take(network)

    def take_after(self, network: Network) -> Network | None:
        """Return and reserve the next free range of this size. After a private range it is a private one."""
        size, first = network.num_addresses, int(network[0])
        blocks = [(int(block[0]), int(block[-1]) + 1) for block in _PRIVATE if block.version == network.version]
        end = next((end for start, end in blocks if start <= first < end), None)
        for start, stop in [(first, end), *blocks] if end else [(first, 2**network.max_prefixlen)]:
            if (found := self._search(self._edges[network.version], start, size)) + size <= stop:
                offer = type(network)((found, network.prefixlen))
                self._take(offer)
                return offer
        return None

    def _search(self, edges: list[int], start: int, size: int) -> int:
        found = self._reached.get((start, size), start)
        while True:
            found += -found % size
            position = bisect_right(edges, found)
            if position % 2 == 0 and (position == len(edges) or found + size <= edges[position]):
                self._reached[start, size] = found
                return found
            found = edges[position | 1]

    def _take(self, network: Network) -> None:
        edges, start, end = self._edges[network.version], int(network[0]), int(network[-1]) + 1
        left, right = bisect_left(edges, start), bisect_right(edges, end)
        edges[left:right] = [start] * (left % 2 == 0) + [end] * (right % 2 == 0)

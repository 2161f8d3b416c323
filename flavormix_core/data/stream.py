"""Selected events that come in parts, of which only the first million stay in memory."""

import itertools
from collections.abc import Callable, Iterator

from flavormix_core.data.events import Jets

HEAD_EVENTS = 1_000_000


class JetStream:
    def __init__(self, read: Callable[[], Iterator[Jets]]) -> None:
        parts, events, unread = [], 0, read()
        for part in unread:
            parts.append(part)
            if (events := events + len(part.rows)) > HEAD_EVENTS:
                break
        self.head, self.is_whole = Jets.joined(parts), events <= HEAD_EVENTS
        self._read, self._head_parts, self._unread = read, len(parts), [unread]

    def parts(self) -> Iterator[Jets]:
        """A second pass reads the files again."""
        yield self.head
        if not self.is_whole:
            yield from (
                self._unread.pop()
                if self._unread
                else itertools.islice(self._read(), self._head_parts, None)
            )

    def whole(self) -> Jets:
        return Jets.joined(list(self.parts()))

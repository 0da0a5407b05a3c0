"""A model's queue. Requests that have come in during one run are joined for the next.

MLServer's own batcher joins requests whose shapes differ, and fails them all for one that is bad.
"""

import asyncio
from collections import deque
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from lanner._errors import InvalidArgument
from lanner._serve.tensors import RefusalError
from lanner._session import InferenceSession

Tensors: TypeAlias = dict[str, NDArray[Any]]


@dataclass
class _Request:
    feeds: Tensors
    outputs: list[str]
    reply: asyncio.Future[Tensors]

    def __post_init__(self) -> None:
        """It has rows if all its inputs have as many, and joins those of its kind."""
        counts = {array.shape[:1] for array in self.feeds.values()}
        self.rows = counts.pop()[0] if len(counts) == 1 and () not in counts else 0
        forms = {name: (array.dtype, array.shape[1:]) for name, array in self.feeds.items()}
        self.kind = self.outputs, forms


class Batcher:
    def __init__(
        self, session: InferenceSession, max_batch: int, max_queue: int, sizes: Any
    ) -> None:
        """`sizes` is a histogram, which is told of the requests in each run."""
        self._session, self._max_batch, self._max_queue = session, max_batch, max_queue
        self._sizes = sizes
        self.waiting: deque[_Request] = deque()
        self._worker: asyncio.Task[None] | None = None

    def check_room(self) -> None:
        if len(self.waiting) >= self._max_queue:
            raise RefusalError(
                f"the queue is full, with {self._max_queue} requests: try again", 429
            )

    async def run(self, feeds: Tensors, outputs: list[str]) -> Tensors:
        self.check_room()
        request = _Request(feeds, outputs, asyncio.get_running_loop().create_future())
        self.waiting.append(request)
        if self._worker is None or self._worker.done():
            self._worker = asyncio.create_task(self._work())
        return await request.reply

    async def _work(self) -> None:
        while self.waiting:
            # A client that has gone has cancelled its reply.
            if batch := [each for each in self._take_batch() if not each.reply.done()]:
                self._sizes.observe(len(batch))
                answers = await asyncio.to_thread(self._answer, batch)
                for request, answer in zip(batch, answers, strict=True):
                    if request.reply.done():
                        continue
                    if isinstance(answer, Exception):
                        request.reply.set_exception(answer)
                    else:
                        request.reply.set_result(answer)

    def _take_batch(self) -> list[_Request]:
        first = self.waiting.popleft()
        batch, room = [first], self._max_batch - first.rows
        if first.rows and room > 0:
            for _ in range(len(self.waiting)):
                other = self.waiting.popleft()
                joins = 0 < other.rows <= room and other.kind == first.kind
                (batch if joins else self.waiting).append(other)
                room -= other.rows * joins
        return batch

    def _answer(self, batch: list[_Request]) -> list[Tensors | Exception]:
        """If a joined run fails, or its outputs lack the rows, each request runs by itself."""
        if len(batch) > 1:
            feeds = {
                name: np.concatenate([each.feeds[name] for each in batch])
                for name in batch[0].feeds
            }
            whole = self._try(feeds, batch[0].outputs)
            ends = np.cumsum([each.rows for each in batch])
            if isinstance(whole, dict) and all(
                each.shape[:1] == (ends[-1],) for each in whole.values()
            ):
                return [
                    {name: array[end - each.rows : end] for name, array in whole.items()}
                    for each, end in zip(batch, ends, strict=True)
                ]
        return [self._try(each.feeds, each.outputs) for each in batch]

    def _try(self, feeds: Tensors, outputs: list[str]) -> Tensors | Exception:
        try:
            return dict(zip(outputs, self._session.run(outputs, feeds), strict=True))
        except (InvalidArgument, ValueError) as error:
            return RefusalError(str(error))
        except Exception as error:
            return RefusalError(f"the model failed: {error}", 500)

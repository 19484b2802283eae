"""Which job a free slot takes next, such that all jobs of a group come from one kind of platform."""

from collections import deque
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

from controlarm.jobs.job import Job, Outcome

Platform = dict[str, Any]


@dataclass(eq=False)
class Group:
    """Jobs are known by their positions in the run. `platform` is None until a job has started or been reused."""

    members: list[int] = field(default_factory=list)
    waiting: deque[int] = field(default_factory=deque)
    running: int = 0
    platform: Platform | None = None


class Schedule:
    def __init__(self, jobs: Sequence[Job], find: Callable[[Job, Platform], Outcome | None]) -> None:
        """`find` gives the outcome of a job that is stored intact for a platform."""
        self.jobs = jobs
        self.outcomes: dict[int, Outcome] = {}
        self._find = find
        self._platforms: list[Platform] = []
        self._groups: dict[str, Group] = {}
        for index, job in enumerate(jobs):
            group = self._groups.setdefault(job.group, Group())
            group.members.append(index)
            group.waiting.append(index)

    @property
    def unfinished(self) -> int:
        return len(self.jobs) - len(self.outcomes)

    def reuse(self, platforms: Iterable[Platform]) -> None:
        """Bind each unstarted group to the new platform that has the most of its jobs stored, if any has one."""
        known = len(self._platforms)
        for platform in platforms:
            if platform not in self._platforms:
                self._platforms.append(platform)
        if not (new := self._platforms[known:]):
            return
        for group in self._groups.values():
            if group.platform is None and (stored := max((self._stored(group, kind) for kind in new), key=len)):
                self.outcomes |= stored
                group.platform = next(iter(stored.values())).platform
                group.waiting = deque(index for index in group.members if index not in stored)

    def take(self, platform: Platform, last_group: str | None) -> int | None:
        """Stay with the last group, whose shared work the slot holds; else open one; else help the furthest behind."""
        fitting = {
            name: group for name, group in self._groups.items() if group.waiting and group.platform in (None, platform)
        }
        if not fitting:
            return None
        if last_group in fitting:
            group = fitting[last_group]
        else:
            group = min(
                fitting.values(), key=lambda group: (group.running / len(group.waiting), group.platform is None)
            )
        group.platform = platform
        group.running += 1
        return group.waiting.popleft()

    def finish(self, index: int, outcome: Outcome) -> None:
        self._groups[self.jobs[index].group].running -= 1
        self.outcomes[index] = outcome

    def put_back(self, index: int) -> None:
        group = self._groups[self.jobs[index].group]
        group.running -= 1
        group.waiting.appendleft(index)

    def unbind(self) -> None:
        """With nothing running, start unfinished groups afresh, because their platforms have gone."""
        self._platforms.clear()
        for group in self._groups.values():
            if group.waiting:
                group.platform, group.waiting = None, deque(group.members)
                for index in group.members:
                    self.outcomes.pop(index, None)

    def _stored(self, group: Group, platform: Platform) -> dict[int, Outcome]:
        return {index: found for index in group.members if (found := self._find(self.jobs[index], platform))}

"""The kind of route that the whole API is made of."""

from collections.abc import Callable, Coroutine, Iterator
from typing import Any

from fastapi import APIRouter, Request, Response
from fastapi.dependencies.models import Dependant
from fastapi.routing import APIRoute
from pydantic.alias_generators import to_camel

from flowcall_api.auth import ROLES, Requirement, Role, public
from flowcall_api.bodies import JsonRequest
from flowcall_api.problems import invalid

_REPEATABLE = {"tag"}


class GuardedRoute(APIRoute):
    """Checks the caller's role first, and only then reads the body, within its limits."""

    @property
    def roles(self) -> tuple[Role, ...] | None:
        """Who may use it. None is anybody, with no key."""
        requirements = self._requirements()
        if not requirements:
            return None
        return tuple(role for role in ROLES if all(role in each.roles for each in requirements))

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()
        requirements = self._requirements()

        async def guarded(request: Request) -> Response:
            if requirements:
                caller = request.app.state.keys.identify(request.headers.get("authorization", ""))
                request.state.caller = caller
                for requirement in requirements:
                    requirement.check(caller)
            if request.scope["query_string"]:
                _refuse_repeats(request)
            return await handle(JsonRequest.of(request))

        return guarded

    def _requirements(self) -> list[Requirement]:
        dependencies = list(_dependencies(self.dependant))
        requirements = [each for each in dependencies if isinstance(each, Requirement)]
        if not requirements and public not in dependencies:
            raise TypeError(f"{self.path} states no roles: depend on require(...), or on public")
        return requirements


def new_router(tag: str, **options: Any) -> APIRouter:
    """Routes under one heading of the OpenAPI page. An operation's id is its function's name."""
    return APIRouter(
        tags=[tag],
        route_class=GuardedRoute,
        generate_unique_id_function=lambda route: to_camel(route.name),
        **options,
    )


def _refuse_repeats(request: Request) -> None:
    """FastAPI would keep the last value, and answer another question than was asked."""
    seen: dict[str, str] = {}
    for name, value in request.query_params.multi_items():
        if seen.setdefault(name, value) != value and name not in _REPEATABLE:
            raise invalid([((name,), "may be given only once")])


def _dependencies(dependant: Dependant) -> Iterator[object]:
    for child in dependant.dependencies:
        yield child.call
        yield from _dependencies(child)

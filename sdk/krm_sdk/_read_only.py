"""Copies that refuse changes, since `item["spec"]["replicas"] = 3` would otherwise do nothing, silently."""

from typing import Any, NoReturn


def _refuse(*_: object, **__: object) -> NoReturn:
    raise TypeError('this is a copy; edit the object by path, as in item["spec", "replicas"] = 3')


class _Map(dict[str, Any]):
    __setitem__ = __delitem__ = __ior__ = clear = pop = popitem = setdefault = update = _refuse

    def __reduce__(self) -> Any:
        return dict, (dict(self),)


class _List(list[Any]):
    __setitem__ = __delitem__ = __iadd__ = append = clear = extend = insert = pop = remove = reverse = sort = _refuse

    def __reduce__(self) -> Any:
        return list, (list(self),)


def read_only(value: Any) -> Any:
    if isinstance(value, dict):
        return _Map({key: read_only(member) for key, member in value.items()})
    return _List(map(read_only, value)) if isinstance(value, list) else value

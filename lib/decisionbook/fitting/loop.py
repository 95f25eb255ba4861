"""Compile a user's plain Python rule into the one pass that both simulates and scores trials."""

import dis
import math
import sys
from collections.abc import Callable, Hashable
from functools import cache, lru_cache
from types import CellType, CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np
from numba import njit, types
from numba.extending import is_jitted, overload

from decisionbook.errors import InputError
from decisionbook.fitting.overflow import bounded_exp, without_overflow

# The plain pass trusts weights whose sum is at least 1 / _WIDE, and an infinite weight whose
# rivals are under _WIDE. A chance that it rounds to 0 then costs more than SURELY_SCORED.
_WIDE = 1e30
SURELY_SCORED = 600.0

# Numba has its own versions of these packages' functions, or none that could compile.
_LIBRARIES = {"numpy", "numba", "scipy", "pandas", *sys.stdlib_module_names}
_DEEPEST_CALL = 20


def compile_loop(*rule: Callable[..., Any], careful: bool) -> Callable[..., np.ndarray]:
    """Compile the pass for one ``choose``, ``learn`` and ``respond``.

    The pass returns the negative log-likelihood at each of ``points``, on the trials in that
    point's row of ``spans``. It leaves the choice probabilities in ``chances``. Given ``luck``,
    it plays the trials as it goes.

    Where ``exp`` overflows, the plain pass may give NaN, or infinity for a very large cost. The
    `careful` pass is exact there, and slower.
    """
    return _compile(rule, careful, tuple(map(_edition, rule)))


@lru_cache(maxsize=64)
def _compile(rule: tuple, careful: bool, edition: Hashable) -> Callable[..., np.ndarray]:
    choose, learn, respond = map(_compiled, rule)
    if careful:
        choose = without_overflow(_compiled(rule[0], bounded_exp), _as_weights)

    @njit(nogil=not careful, error_model="numpy")
    def loop(
        points: np.ndarray,
        spans: np.ndarray,
        start: np.ndarray,
        trials: np.ndarray,
        choices: np.ndarray,  # a view of the trials' column of choices
        counts: np.ndarray,  # how many times each choice counts: 0 if it was forced
        luck: np.ndarray,
        chances: np.ndarray,
    ) -> np.ndarray:
        options = chances.shape[1]
        costs = np.zeros(len(points))
        for i in range(len(points)):
            memory, product = start.copy(), 1.0
            for t in range(spans[i, 0], spans[i, 1]):
                if counts[t]:
                    weights = _as_weights(choose(points[i], memory, trials[t]))
                    if len(weights) != options:
                        raise IndexError("choose must return one weight for each option")
                    total = 0.0
                    for option in range(options):
                        weight = np.exp(weights[option]) if careful else weights[option]
                        chances[t, option] = weight
                        total += weight if weight >= 0 else np.nan
                    if 1 / _WIDE < total < np.inf:
                        for option in range(options):
                            chances[t, option] /= total
                    else:
                        _settle(chances[t])
                    if len(luck):
                        choices[t] = _draw(chances[t], luck[t, 0])
                    chance = chances[t, choices[t]]
                    # Logarithms are slow, so chances are multiplied for as long as that is safe.
                    if careful:
                        costs[i] -= counts[t] * weights[choices[t]]
                    elif counts[t] > 1:
                        costs[i] -= counts[t] * np.log(chance)
                    elif product * chance > 1 / _WIDE:
                        product *= chance
                    else:
                        costs[i], product = costs[i] - np.log(product) - np.log(chance), 1.0
                if len(luck):
                    respond(trials[t], luck[t, 1])
                learn(points[i], memory, trials[t])
            costs[i] -= np.log(product)
        return costs

    return loop


def _as_weights(result: Any) -> Any:
    """Read what ``choose`` returned. One number is the probability of the second of two options."""
    raise NotImplementedError("only compiled code can call this")


@overload(_as_weights, strict=False)
def _as_weights_by_type(result: Any) -> Callable[[Any], Any]:
    if isinstance(result, types.Number | types.Boolean):
        return lambda result: (1.0 - result, 1.0 * result)
    if isinstance(result, types.Array | types.UniTuple):
        return lambda result: result
    return lambda result: np.asarray(result)


@njit
def _settle(weights: np.ndarray) -> None:
    """Give one overwhelming weight a chance of 1. Anything else that has no usable sum gets NaN."""
    infinite = small = 0
    for weight in weights:
        if weight == np.inf:
            infinite += 1
        elif 0 <= weight < _WIDE:
            small += 1
    is_clear = infinite == 1 and small == len(weights) - 1
    for option in range(len(weights)):
        weights[option] = (1.0 if weights[option] == np.inf else 0.0) if is_clear else np.nan


@njit
def _draw(chances: np.ndarray, luck: float) -> int:
    for option in range(len(chances) - 1):
        luck -= chances[option]
        if luck < 0:
            return option
    return len(chances) - 1


def _compiled(value: Any, exp: Callable[..., Any] | None = None) -> Any:
    """Return a function compiled, and with it every plain function that it calls.

    Given `exp`, they all call that in place of NumPy's and ``math``'s.
    """
    if exp and (value is np.exp or value is math.exp):
        return exp
    if exp and is_jitted(value):
        value = value.py_func
    if isinstance(value, ModuleType) and (_is_users(value) or (exp and value in (np, math))):
        stand_in = ModuleType(value.__name__)
        # Cached, as Numba keeps only weak references to what it finds in a module.
        vars(stand_in)["__getattr__"] = cache(lambda name: _compiled(getattr(value, name), exp))
        return stand_in
    if not (isinstance(value, FunctionType) and _is_users(value)):
        return value
    code = value.__code__
    read = {name: _compiled(each, exp) for name, each in _reads(value).items()}
    cells = tuple(CellType(read[name]) for name in code.co_freevars)
    copy = FunctionType(code, value.__globals__ | read, None, value.__defaults__, cells)
    return njit(copy, boundscheck=True, error_model="numpy", forceinline=True)


def _edition(function: Callable[..., Any]) -> Hashable:
    """Return something that changes whenever a helper or constant of `function` does.

    Numba copies those into the compiled code, which would otherwise outlive an edit to them.
    """
    return _fingerprint(function, frozenset(), 0)


def _fingerprint(value: Any, attributes: frozenset[str], depth: int) -> Hashable:
    if depth > _DEEPEST_CALL:
        raise InputError("A rule cannot call a function that calls itself.")
    if isinstance(value, FunctionType) and _is_users(value):
        attributes = _names(value.__code__)[1]
        parts = list(_reads(value).values())
    elif isinstance(value, ModuleType) and _is_users(value):
        parts = [each for name, each in vars(value).items() if name in attributes]
    elif isinstance(value, tuple):
        parts = list(value)
    elif isinstance(value, np.ndarray):
        return value.dtype.str, value.shape, value.tobytes()
    else:
        return (type(value), value) if isinstance(value, Hashable) else id(value)
    identity = tuple if isinstance(value, tuple) else value
    return identity, *(_fingerprint(part, attributes, depth + 1) for part in parts)


def _is_users(value: FunctionType | ModuleType) -> bool:
    module = value.__name__ if isinstance(value, ModuleType) else value.__module__
    return str(module).partition(".")[0] not in _LIBRARIES


def _reads(function: FunctionType) -> dict[str, Any]:
    """Return what a function reads from outside itself, by name."""
    code, outside = function.__code__, function.__globals__
    enclosed = zip(code.co_freevars, function.__closure__ or (), strict=True)
    found = {name: outside[name] for name in _names(code)[0] if name in outside}
    return found | {name: cell.cell_contents for name, cell in enclosed}


@lru_cache(maxsize=256)
def _names(code: CodeType) -> tuple[tuple[str, ...], frozenset[str]]:
    """Return the global names and the attributes in some code, nested functions included."""
    steps = dis.get_instructions(code)
    names, attributes = {s.argval for s in steps if s.opname == "LOAD_GLOBAL"}, set(code.co_names)
    for inner in (_names(each) for each in code.co_consts if isinstance(each, CodeType)):
        names, attributes = names.union(inner[0]), attributes | inner[1]
    return tuple(sorted(names)), frozenset(attributes)

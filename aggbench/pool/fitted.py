"""A pool together with its test rows: as plain arrays for the cache, and back."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from aggbench._base.arrays import Array, digest
from aggbench._base.errors import NotApplicable
from aggbench._base.tasks import Task
from aggbench.data.votes import SparseVotes
from aggbench.pool.members import CachedMembers, Members, Trees
from aggbench.pool.nodes import Nodes
from aggbench.pool.pool import InnerPools, Pool
from aggbench.pool.query import LabelledQuery, Query
from aggbench.pool.sharing import Watch
from aggbench.pool.training_side import Seed


@dataclass(frozen=True, eq=False)
class Rows:
    """All rows that a pool is trained on or queried about. The test rows have no labels here."""

    X: Any  # this and the other tables are arrays, or `SparseVotes`
    y: Array
    task: Task
    n_classes: int
    test: Any
    validation: tuple[Any, Array] | None = None
    unlabelled: Any = None
    names: tuple[str, ...] = ()  # of a panel's members


@dataclass(frozen=True, eq=False)
class FittedPool:
    """A pool, and its members' outputs for some test rows."""

    pool: Pool
    test: Query

    @property
    def records(self) -> dict[str, str]:
        """What rules have noted with `pool.record`."""
        return self.pool._records

    @property
    def names(self) -> list[str]:
        """The members' names, if they were given any."""
        return [] if self.pool._names is None else self.pool._names.tolist()

    def watch(self) -> Watch:
        """Start watching for changes to the arrays that rules receive."""
        watch, pool = Watch(), self.pool
        pool._watch = pool.train._watch = watch, "pool"
        pool.unlabelled._watch = watch, "pool.unlabelled"
        self.test._watch = watch, "query"
        if pool._validation is not None:
            pool._validation._watch = watch, "pool.validation"
        if pool.has_nodes:
            pool.nodes._watch = watch, "pool.nodes"
        return watch

    def as_inner_pool(self, y: Array) -> tuple[Pool, LabelledQuery]:
        """An item of `inner_pools`. The labels are training labels of the outer pool."""
        return self.pool, LabelledQuery(self.test, y.copy())

    def select(self, members: Array) -> "FittedPool":
        """Only these members, in this order."""
        return self.variant(members, None, self.pool._seed)

    def variant(self, members: Array, classes: Array | None, seed: Seed) -> "FittedPool":
        """Some members. With `classes`, class k becomes `classes[k]`, and X is copied too."""
        old = self.pool
        chosen = old.train._members.select(members)
        if classes is not None:
            chosen = chosen.renumber(classes, len(classes))

        def target(y: Array) -> Array:
            return y.copy() if classes is None or old.task == "regression" else classes[y]

        def query(rows: Query) -> Query:
            if rows.has_gaps:
                X, outputs = rows._X, rows._outputs.select_voters(members)
            else:
                X, outputs = rows.X, rows._outputs[members]
            if classes is not None:
                X, outputs = X.copy(), chosen.renumber_outputs(outputs, classes, len(classes))
            if ledger := rows._ledger:
                ledger = replace(ledger, asked=ledger.asked.select_voters(members))
            return Query(chosen, X, outputs, ledger)

        def inner_pools(n_folds: int) -> InnerPools:
            folds = old.inner_pools(n_folds)
            if any(inner.n_members != old.n_members for inner, _ in folds):
                raise NotApplicable("the inner pools have other members than the pool")
            return [
                FittedPool(inner, rows)
                .variant(members, classes, seed)
                .as_inner_pool(target(rows.y))
                for inner, rows in folds
            ]

        validation = None
        if old._validation is not None:
            validation = LabelledQuery(query(old.validation), target(old.validation.y))
        pool = Pool(
            query(old.train),
            target(old.y),
            old._counts[members],
            old._classes.copy(),
            validation,
            seed,
            old.names[members],
            query(old.unlabelled),
        )
        pool._inner = inner_pools
        return FittedPool(pool, query(self.test))


@dataclass(frozen=True, eq=False)
class StoredPool:
    """All that rules can learn from a pool, as arrays: its nodes if any, and its outputs."""

    arrays: Mapping[str, Array]
    members: Members | None = None  # freshly trained members that are not trees

    @classmethod
    def of(cls, pool: Pool, rows: Rows) -> "StoredPool":
        """A trainer's pool, widened to all classes of `rows`, of which it may have seen fewer."""
        if pool.task != rows.task:
            raise ValueError(f"the trainer made a pool for {pool.task}, not for {rows.task}")
        if not np.isin(pool._classes, np.arange(rows.n_classes)).all():
            raise ValueError("a trainer must keep the class numbers that y has")
        columns = pool._classes.astype(np.intp)
        members = pool.train._members.renumber(columns, rows.n_classes)
        arrays = {
            "counts": pool._counts,
            "noun": _encode_text(members.noun),
            "engine": _encode_text(pool._engine),
        }
        X, y = pool.train._X, pool.y if rows.task == "regression" else columns[pool.y]
        if not (_tables_equal(X, rows.X) and np.array_equal(y, rows.y)):
            _check_resampled(X, rows.X)
            arrays |= _encode_table("X", X) | {"y": y}
        train = members.renumber_outputs(pool.train._outputs, columns, rows.n_classes)
        arrays |= _encode_table("train", train) | _encode_table("test", members.outputs(rows.test))
        if rows.validation:
            arrays |= _encode_table("validation", members.outputs(rows.validation[0]))
        if rows.unlabelled is not None:
            arrays |= _encode_table("unlabelled", members.outputs(rows.unlabelled))
        if not members.has_features:
            arrays["featureless"] = np.ones(1)
        if pool._names is not None:
            arrays["names"] = pool._names
        if isinstance(members, Trees):
            arrays |= members.nodes._stored
        # Run folders store this hash and are merged by it, so its recipe must never change.
        hashed = [arrays.get(name) for name in ("train", "test", "counts", "mixture", "table")]
        hashed += [arrays[name] for name in ("unlabelled", "value") if name in arrays]
        arrays["hash"] = _encode_text(digest(*hashed))
        return cls(arrays, None if isinstance(members, Trees) else members)

    def text(self, name: str) -> Any:
        """The pool's "hash", its "engine", or the "noun" for its members."""
        return self.arrays[name].tobytes().decode()

    def open(
        self,
        rows: Rows,
        ties: str,
        seed: Seed,
        train: Callable[[], "StoredPool"],
        inner_pools: Callable[[int], InnerPools],
    ) -> FittedPool:
        """Fresh and cached pools are both rebuilt from arrays, so the two cannot differ.

        `train` is called if a rule queries members that are not trees about rows of its own.
        """

        def retrain() -> Members:
            fresh = train()
            if fresh.members is None or fresh.text("hash") != self.text("hash"):
                raise ValueError("the trainer does not repeat its pool from the same seed")
            return fresh.members

        arrays = self.arrays
        X, y = _decode_table(arrays, "X") if "X" in arrays else rows.X, arrays.get("y", rows.y)
        members: Members
        if "sizes" in arrays:
            members = Trees.of(Nodes._of(arrays))
        else:
            members = CachedMembers(
                retrain,
                task=rows.task,
                n_classes=rows.n_classes,
                noun=self.text("noun"),
                has_features="featureless" not in arrays,
            )
        if ties == "share":
            members = members.share_ties(y)

        def query(name: str, table: Any) -> Query:
            return Query(members, table, _decode_table(arrays, name))

        validation = unlabelled = None
        if rows.validation:
            validation = LabelledQuery(query("validation", rows.validation[0]), rows.validation[1])
        if rows.unlabelled is not None:
            unlabelled = query("unlabelled", rows.unlabelled)
        training, classes, names = query("train", X), np.arange(rows.n_classes), arrays.get("names")
        if names is None and len(rows.names) == training.n_members and not members.has_features:
            names = np.array(rows.names)
        pool = Pool(training, y, arrays["counts"], classes, validation, seed, names, unlabelled)
        pool._inner = inner_pools
        return FittedPool(pool, query("test", rows.test))


def _encode_text(text: str) -> Array:
    return np.frombuffer(text.encode(), np.uint8)


def _encode_table(name: str, table: Any) -> dict[str, Array]:
    if not isinstance(table, SparseVotes):
        return {name: table}
    return {name: np.stack(table.arrays), f"{name} shape": np.array(table.shape)}


def _decode_table(arrays: Mapping[str, Array], name: str) -> Any:
    if f"{name} shape" not in arrays:
        return arrays[name]
    row, voter, label = arrays[name]
    return SparseVotes(row, voter, label, tuple(arrays[f"{name} shape"].tolist()))


def _tables_equal(one: Any, other: Any) -> bool:
    if isinstance(one, SparseVotes) or isinstance(other, SparseVotes):
        return digest(one) == digest(other)
    return np.array_equal(one, other) or np.array_equal(one, other, equal_nan=True)  # which is slow


def _check_resampled(returned: Any, original: Any) -> None:
    if isinstance(original, SparseVotes):
        is_resample = returned.shape[1] == original.shape[1]
    else:
        original_rows = {row.tobytes() for row in original}
        is_resample = any(row.tobytes() in original_rows for row in returned.astype(original.dtype))
    if not is_resample:
        raise ValueError(
            "a trainer may add or leave out rows but not transform the features, "
            "because test rows reach the members as they are"
        )

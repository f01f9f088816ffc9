"""Keeping a run's credentials out of what its model is sent and what is stored of it."""

from typing import TypeVar, cast

from msgspec import Struct, structs

from skilleval.execution.records import RunSpec
from skilleval.project.secrets import MASK, secret_values

T = TypeVar("T")


def secrets_of(spec: RunSpec) -> list[str]:
    user_key = spec.environment.user_model.api_key_env if spec.environment.user_model else None
    return secret_values([spec.model.api_key_env, user_key, *spec.environment.grants.env])


def masked(value: T, secrets: list[str]) -> T:
    """A record with each secret masked in every text and file, at any depth."""
    return cast(T, _masked(value, secrets)) if secrets else value


def _masked(value: object, secrets: list[str]) -> object:
    if isinstance(value, str):
        for secret in secrets:
            value = value.replace(secret, MASK)
    elif isinstance(value, bytes):
        for secret in secrets:
            value = value.replace(secret.encode(errors="replace"), MASK.encode())
    elif isinstance(value, Struct):
        fields = structs.asdict(value).items()
        return structs.replace(value, **{name: _masked(held, secrets) for name, held in fields})
    elif isinstance(value, tuple | list):
        return type(value)(_masked(item, secrets) for item in value)
    elif isinstance(value, dict):
        return {name: _masked(held, secrets) for name, held in value.items()}
    return value

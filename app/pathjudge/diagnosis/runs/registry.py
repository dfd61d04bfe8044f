"""The models and judges that an admin has allowed the service to call."""

from sqlalchemy import select
from sqlalchemy.orm import Session

from pathjudge.db.database import get_row, insert
from pathjudge.db.tables import RegisteredModel
from pathjudge.diagnosis.answers.prompt import check_prompt
from pathjudge.errors import ConflictError, InputError, NotFoundError
from pathjudge.inference.model import Model, ModelKind
from pathjudge.text import tidy

NO_FUNCTIONS = "The service never runs a py: function, since a request must not choose what runs."


def register_model(session: Session, model: Model) -> RegisteredModel:
    """Registering the same settings again changes nothing."""
    name, settings = model.reported_name, _checked_settings(model)
    row = {"name": name, "settings": settings}
    session.execute(insert(session, RegisteredModel).values(row).on_conflict_do_nothing())
    registered = find_model(session, name)
    if Model.model_validate(registered.settings) != model:
        raise ConflictError(
            f"A model {name!r} exists with other settings. Change it, or give this one a label."
        )
    return registered


def change_model(session: Session, model_id: int, model: Model) -> RegisteredModel:
    """Runs that exist keep the settings that they froze."""
    registered = get_model(session, model_id)
    if model.reported_name != registered.name:
        raise ConflictError(f"Model {model_id} is called {registered.name!r}, and keeps that name.")
    registered.settings = _checked_settings(model)
    return registered


def get_model(session: Session, model_id: int) -> RegisteredModel:
    return get_row(session, RegisteredModel, model_id, "model")


def find_model(session: Session, name: str) -> RegisteredModel:
    registered = session.scalar(select(RegisteredModel).filter_by(name=tidy(name)))
    if registered is None:
        raise NotFoundError(f"There is no model {name!r}. An admin registers models.")
    return registered


def registered_names(session: Session) -> list[str]:
    return list(session.scalars(select(RegisteredModel.name).order_by(RegisteredModel.name)))


def judge_names(session: Session) -> list[str]:
    return [*registered_names(session), ModelKind.OFFLINE]


def _checked_settings(model: Model) -> dict[str, object]:
    if ModelKind.OFFLINE in (model.kind, model.reported_name):
        raise ConflictError("'offline' is the built-in judge, and needs no registering.")
    if model.needs_its_command:
        raise InputError(f"{NO_FUNCTIONS} Give it to `pathjudge eval` or `pathjudge.evaluate`.")
    check_prompt(model.prompt or "")
    return model.model_dump(mode="json")

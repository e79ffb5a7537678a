"""The table of notices. Each change needs a migration."""

from sqlmodel import Field, SQLModel


class DeliveryRow(SQLModel, table=True):
    """One notice on its way through one channel. It stays afterwards, without its words, so that none is repeated."""

    __tablename__ = "deliveries"

    notice: str = Field(primary_key=True)
    channel: str = Field(primary_key=True)
    title: str
    body: str
    # Whose settings name its channels.
    folder: str
    created: float
    expires: float
    # When it is next to be tried; None once it is over.
    due: float | None = Field(index=True)
    attempts: int
    # The process that is sending it.
    holder: str

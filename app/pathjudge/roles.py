"""What a user of the service may be."""

from enum import StrEnum


class Role(StrEnum):
    ADMIN = "admin"
    RESEARCHER = "researcher"
    PATHOLOGIST = "pathologist"
    SUBMITTER = "submitter"

from projects.models.accounts import Token, User
from projects.models.ground import GroundInterval
from projects.models.jobs import Job
from projects.models.logs import Log, LogPart
from projects.models.projects import Machine, Membership, Project, Role
from projects.models.rows import Chunk
from projects.models.runs import LiveModel, Result, Run, Task
from projects.models.summaries import Ring, Shift, Stretch, Summary
from projects.models.tunnels import Order, Tunnel

__all__ = [
    "Chunk",
    "GroundInterval",
    "Job",
    "LiveModel",
    "Log",
    "LogPart",
    "Machine",
    "Membership",
    "Order",
    "Project",
    "Result",
    "Ring",
    "Role",
    "Run",
    "Shift",
    "Stretch",
    "Summary",
    "Task",
    "Token",
    "Tunnel",
    "User",
]

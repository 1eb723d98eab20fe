from projects.models.accounts import Token, User
from projects.models.alerts import Acknowledgement, Alert, Figure, Level, Threshold
from projects.models.corrections import Correction
from projects.models.formulas import Formula
from projects.models.ground import ContractRate, GroundEvent, GroundInterval, LabelsStamp
from projects.models.jobs import Job
from projects.models.knowledge import Gain, Knowledge, Share
from projects.models.logs import Feed, Log, LogPart
from projects.models.mail import Mail
from projects.models.programme import CalendarPeriod, Milestone, Plan
from projects.models.projects import Event, Machine, Membership, Project, Role
from projects.models.reports import (
    IssuedReport,
    Logo,
    ReportComment,
    ReportPeriod,
    ReportSchedule,
    ReportSection,
)
from projects.models.rows import Chunk
from projects.models.runs import LiveModel, Result, Run, StudyPlan, Task, Trial
from projects.models.stops import Cause, CauseRule, StopEntry
from projects.models.summaries import Outline, Summary
from projects.models.tunnels import Order, Tunnel

__all__ = [
    "Acknowledgement",
    "Alert",
    "CalendarPeriod",
    "Cause",
    "CauseRule",
    "Chunk",
    "ContractRate",
    "Correction",
    "Event",
    "Feed",
    "Figure",
    "Formula",
    "Gain",
    "GroundEvent",
    "GroundInterval",
    "IssuedReport",
    "Job",
    "Knowledge",
    "LabelsStamp",
    "Level",
    "LiveModel",
    "Log",
    "LogPart",
    "Logo",
    "Machine",
    "Mail",
    "Membership",
    "Milestone",
    "Order",
    "Outline",
    "Plan",
    "Project",
    "ReportComment",
    "ReportPeriod",
    "ReportSchedule",
    "ReportSection",
    "Result",
    "Role",
    "Run",
    "Share",
    "StopEntry",
    "StudyPlan",
    "Summary",
    "Task",
    "Threshold",
    "Token",
    "Trial",
    "Tunnel",
    "User",
]

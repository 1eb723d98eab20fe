"""Where each view of a tunnel or a project is found: its route, and the words of its link."""

# By the reader's question. The first view of each answers it in brief, and is a tab on a phone.
TUNNEL_VIEWS = {
    "Are we on time?": {
        "tunnel": "Overview",
        "programme": "Programme",
        "plans": "Plans",
        "report": "Report",
        "issued-reports": "Issued reports",
    },
    "How did the shift go?": {
        "time": "Shift",
        "rings": "Rings",
        "steering": "Steering",
        "torque": "Torque",
        "next-ring": "Next ring",
        "explorer": "Explorer",
    },
    "What is the ground?": {
        "ground": "Ground",
        "labels": "Labels",
        "zones": "Zones",
        "ground-events": "Events",
        "ground-account": "Baseline against actual",
    },
    "Is anything wrong?": {"alerts": "Alerts", "limits": "Limits"},
    "Where is the data from?": {
        "logs": "Data",
        "feed": "Live feed",
        "distance": "Distance",
        "stop-sources": "Shift sheets",
        "columns": "Formulas and names",
        "jobs": "Jobs",
        "tunnel-settings": "Settings",
    },
}
PROJECT_VIEWS = {
    "project": "Tunnels",
    "machines": "Machines",
    "causes": "Causes",
    "members": "Members",
    "knowledge": "Knowledge",
    "activity": "Activity",
    "project-settings": "Settings",
}
TITLES = PROJECT_VIEWS | {
    route: words for views in TUNNEL_VIEWS.values() for route, words in views.items()
}

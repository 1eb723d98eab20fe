"""The look that every figure shares."""

import plotly.graph_objects as go

# Okabe and Ito's colours, which readers with any common colour blindness can tell apart.
BLUE, SKY, GREEN, YELLOW = "#0072B2", "#56B4E9", "#009E73", "#F0E442"
ORANGE, RED, PINK = "#E69F00", "#D55E00", "#CC79A7"
WINE = "#882255"  # for warnings, as no ground class has it
ALARM = "#a83200"
INK, GREY, PALE, BAND = "#1d2733", "#8a94a0", "#e3e7ec", "rgba(0, 114, 178, 0.18)"
SERIES = (BLUE, ORANGE, GREEN, PINK, SKY, RED, INK, GREY, YELLOW, "#6a4c93")

_AXIS = go.layout.XAxis(
    title_standoff=8,
    showgrid=True,
    gridcolor=PALE,
    zeroline=False,
    ticklabelstandoff=4,
    automargin=True,
    exponentformat="none",
    separatethousands=True,
)

TEMPLATE = go.layout.Template(
    layout=go.Layout(
        xaxis=_AXIS,
        yaxis=_AXIS.to_plotly_json(),
        font=go.layout.Font(family="system-ui, sans-serif", size=12, color=INK),
        margin=go.layout.Margin(l=8, r=12, t=8, b=8),
        legend=go.layout.Legend(
            orientation="h", x=0, y=1.02, yanchor="bottom", traceorder="normal"
        ),
        hovermode="x unified",
        hoverlabel_namelength=-1,
    )
)

"""What a tunnel's live models say."""

from drf_spectacular.utils import extend_schema
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from frontend.api.base import Guarded
from frontend.api.protocol.schema import typed
from frontend.api.rows import RowsSerializer
from projects.errors import NotReady
from projects.ground import Ground
from workers.serving import predictions
from workers.torque.whatif import WhatIf


class PredictionCalls(Guarded):
    @extend_schema(request=RowsSerializer, responses=typed(predictions.Torque))
    @action(detail=True, methods=["post"], url_path="torque/predict")
    def predict_torque(self, request: Request, pk: str) -> Response:
        """The torque to expect of the next rows, in kN·m with a 90 % interval. Stores nothing."""
        return Response(predictions.torque(self.get_object(), self.sent(RowsSerializer)["rows"]))

    @extend_schema(responses=typed(predictions.Forecast))
    @action(detail=True, url_path="torque/forecast")
    def forecast(self, request: Request, pk: str) -> Response:
        """Torque after the latest stored row, from the past alone, if boring goes on."""
        return Response(predictions.forecast(self.get_object()))

    @extend_schema(responses=typed(WhatIf))
    @action(detail=True, url_path="torque/what-if")
    def what_if(self, request: Request, pk: str) -> Response:
        """Torque, power and energy over rpm and advance speed, in the ground now at the face."""
        if (found := predictions.what_if(self.get_object())) is None:
            raise NotReady(predictions.NO_WHAT_IF)
        return Response(found)

    @extend_schema(request=RowsSerializer, responses=typed(predictions.Classes))
    @action(detail=True, methods=["post"], url_path="ground/predict")
    def predict_ground(self, request: Request, pk: str) -> Response:
        """The ground class of the next rows. Stores nothing."""
        return Response(predictions.ground(self.get_object(), self.sent(RowsSerializer)["rows"]))

    @extend_schema(responses=typed(predictions.GroundAhead))
    @action(detail=True, url_path="ground/ahead")
    def ground_ahead(self, request: Request, pk: str) -> Response:
        """The ground at the face, and 1, 3 and 5 rings or cycles on."""
        return Response(predictions.ground_ahead(Ground(self.get_object())))

"""Formulas, and the names and units of tags."""

from drf_spectacular.utils import extend_schema
from rest_framework.decorators import action
from rest_framework.parsers import MultiPartParser
from rest_framework.request import Request
from rest_framework.response import Response

from frontend.api.alerts import OutcomeSerializer, TableSerializer
from frontend.api.base import Edited, Guarded, Record, filters
from frontend.api.records import serializer_of
from projects import changes, tables
from projects.models import Formula

FormulaSerializer = serializer_of(Formula, "Formula")


class NewFormulaSerializer(Record):
    class Meta:
        model = Formula
        fields = ["name", "expression", "unit"]


class Formulas(Edited):
    """Columns that are worked out from others, over the whole history."""

    queryset = Formula.objects.all()
    serializer_class = FormulaSerializer
    filterset_class = filters(Formula, tunnel="tunnel")


class ColumnCalls(Guarded):
    @extend_schema(responses=FormulaSerializer(many=True), filters=False)
    @action(detail=True)
    def formulas(self, request: Request, pk: str) -> Response:
        return self.page(self.get_object().formulas.all(), FormulaSerializer)

    @extend_schema(request=NewFormulaSerializer, responses={201: FormulaSerializer})
    @formulas.mapping.post
    def add_formula(self, request: Request, pk: str) -> Response:
        """Its name is then a column, in rows, rings, limits and charts."""
        formula = Formula(tunnel=self.get_object(), **self.sent(NewFormulaSerializer))
        return Response(FormulaSerializer(changes.add(formula, self.user)).data, 201)

    @extend_schema(request=TableSerializer, responses=OutcomeSerializer)
    @action(detail=True, methods=["post"], parser_classes=[MultiPartParser])
    def tags(self, request: Request, pk: str) -> Response:
        """Upload a table with a tag, a name and a unit in each row."""
        tunnel, file = self.get_object(), self.sent(TableSerializer)["file"]
        return Response({"message": tables.import_tags(tunnel, file, self.user)})

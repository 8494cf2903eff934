"""A real FastAPI app, called through its own document; and what other documents do differently."""

import json
from typing import Annotated, Literal

import pytest

import libfx
from support.sdk import call, error_in, play
from support.service import tools_of


def make_app(seen):
    from fastapi import FastAPI, Header, HTTPException, Query, UploadFile
    from pydantic import BaseModel, Field

    class Line(BaseModel):
        sku: str
        parts: list["Line"] = []

    class Refund(BaseModel):
        id: str
        cents: int = Field(gt=0)
        reason: Literal["late", "broken"] | None = None
        lines: list[Line] = []

    app = FastAPI(title="Shop")

    @app.get("/orders/{id}")
    async def get_order(id: str, fields: Annotated[list[str] | None, Query(alias="fields[]")] = None):
        """Look an order up."""
        if id == "0":
            raise HTTPException(404, "No such order")
        return {"id": id, "fields": fields}

    @app.post("/orders/{id}/refunds", status_code=201)
    async def refund(id: int, refund: Refund, x_tenant: Annotated[str, Header()], authorization: str = Header()):
        seen.append((id, refund.model_dump(exclude_unset=True), x_tenant, authorization))

    @app.get("/orders/{id}/secrets")
    async def secrets(id: str):
        seen.append("secrets")

    @app.post("/files")
    async def upload(file: UploadFile): ...

    return app


async def test_a_fastapi_app_is_called_through_its_own_document():
    import httpx2

    document = (app := make_app(seen := [])).openapi()
    manifest = libfx.openapi_manifest(document, ["get_order", "POST /orders/{id}/refunds"], name="shop")
    assert list(manifest["operations"]) == ["get_order", "refund"]
    assert manifest["operations"]["get_order"]["description"] == "Get Order. Look an order up."
    assert list(manifest["operations"]["refund"]["inputSchema"]["properties"]) == ["id", "x-tenant", "body"]
    body = {"id": "r1", "cents": 5, "reason": "late", "lines": [{"sku": "a", "parts": [{"sku": "b"}]}]}
    refund, asked = {"id": 17, "x-tenant": "acme"}, []
    async with httpx2.AsyncClient(transport=httpx2.ASGITransport(app)) as client:
        options = {"base_url": "http://127.0.0.1", "headers": {"Authorization": "Bearer t"}, "http_client": client}
        _, (found, missing, sideways, deep, refunded, unchosen) = await play(
            [
                call("shop_get_order", id="a b?%", fields__=["x", "y&z"]),
                call("shop_get_order", id="0"),
                call("shop_get_order", id="17/secrets"),
                call("shop_refund", **refund, body=body | {"lines": [{"sku": "a", "parts": [{}]}]}),
                call("shop_refund", **refund, body=body),
                call("shop_secrets", id="17"),
                "done",
            ],
            tool_sources=tools_of(libfx.HttpConnector(json.loads(json.dumps(manifest)), **options)),
            on_permission=lambda request: asked.append(request.name) or "allow_once",
        )
    assert json.loads(found.text)["output"] == {"id": "a b?%", "fields": ["x", "y&z"]}
    assert (missing.status, "No such order" in missing.text, refunded.status) == ("failed", True, "succeeded")
    assert [error_in(it)["type"] for it in (sideways, deep, unchosen)] == [*["invalid_arguments"] * 2, "unknown_tool"]
    assert (seen, asked) == ([(17, body, "acme", "Bearer t")], ["shop_refund"])
    for chosen, problem in [
        (["upload"], r"paths./files.post.requestBody.content: .* not multipart/form-data"),
        (["refunds"], r"Choose from: get_order \(GET /orders/{id}\), refund "),
        ([], "no operation was chosen"),
    ]:
        with pytest.raises(ValueError, match=problem):
            libfx.openapi_manifest(document, chosen, name="shop")


YAML = """
openapi: 3.0.3
servers: [{url: 'https://{region}.pets.example/v1', variables: {region: {default: eu}}}]
paths:
  /pets/{pet id}:
    parameters:
      - $ref: '#/components/parameters/Id'
      - {name: session, in: cookie, required: true}
    put:
      parameters:
        - {name: pet id, in: query, explode: false, schema: {type: array}}
      requestBody: {$ref: '#/components/requestBodies/Pet'}
      responses: {200: {description: Saved}}
components:
  parameters:
    Id: {name: pet id, in: path, schema: {type: integer, minimum: 0, exclusiveMinimum: true}}
  requestBodies:
    Pet: {required: true, content: {application/json; charset=utf-8: {schema: {$ref: '#/components/schemas/Pet'}}}}
  schemas:
    Pet:
      required: [id, example]
      properties:
        id: {type: integer, readOnly: true}
        example: {type: string, default: 2024-01-31, x-order: 1}
"""


def test_a_yaml_document_of_version_3_0(tmp_path):
    (path := tmp_path / "pets.yaml").write_text(YAML)
    manifest = libfx.openapi_manifest(path, ["save=PUT /pets/{pet id}"], name="pets")
    save = manifest["operations"]["save"]
    assert manifest["http"] == {"baseUrl": "https://eu.pets.example/v1"}
    assert (save["http"]["path"], save["http"]["query"]) == ("/pets/{pet_id}", {"pet_id_": "pet id"})
    assert save["inputSchema"]["properties"] == {
        "pet_id": {"type": "integer", "exclusiveMinimum": 0},
        "pet_id_": {"type": "string", "description": "Separate values with commas."},
        "body": {"required": ["example"], "properties": {"example": {"type": "string", "default": "2024-01-31"}}},
    }
    assert libfx.connector_tool(libfx.HttpConnector(manifest), "save").effect == "non_idempotent_write"


@pytest.mark.parametrize(
    ("old", "new", "problem"),
    [
        ("openapi: 3.0.3", "swagger: '2.0'", "openapi: only version 3"),
        ("#/components/schemas/Pet", "pet.yaml", "requestBody: 'pet.yaml' is outside the document"),
        ("#/components/schemas/Pet", "#/Pet", "requestBody: '#/Pet' leads nowhere"),
        ("#/components/parameters/Id", "#/paths/~1pets~1{pet id}/parameters/0", "go round in a circle"),
        ("in: path,", "in: path, required: true, style: matrix,", "parameters.pet id: a parameter of this style"),
        ("in: path,", "", r"put.parameters.in: it is missing"),
        ("components:", "components", "it is not YAML"),
        ("paths:", "x-loop: &loop [*loop]\npaths:", "its aliases repeat too much"),
    ],
)
def test_what_cannot_be_offered_is_named(tmp_path, old, new, problem):
    (path := tmp_path / "pets.yaml").write_text(YAML.replace(old, new))
    with pytest.raises(ValueError, match=f"pets.yaml cannot be used: .*{problem}"):
        libfx.openapi_manifest(path, ["PUT /pets/{pet id}"], name="pets")


def test_a_schema_of_over_128_kib_is_refused():
    schema = {"enum": [f"{number:0100}" for number in range(1300)]}
    post = {"requestBody": {"content": {"application/json": {"schema": schema}}}}
    with pytest.raises(ValueError, match="its schema is over 128 KiB"):
        libfx.openapi_manifest({"openapi": "3.1.0", "paths": {"/": {"post": post}}}, ["post"], name="a")


def test_schemas_that_share_much_are_not_written_out():
    schemas = {f"s{n}": {"properties": {key: {"$ref": f"#/s{n + 1}"} for key in "ab"}} for n in range(60)} | {"s60": {}}
    post = {"requestBody": {"content": {"application/json": {"schema": {"$ref": "#/s0"}}}}}
    manifest = libfx.openapi_manifest(
        {"openapi": "3.1.0", "paths": {"/": {"post": post}}} | schemas, ["post"], name="a"
    )
    assert len(manifest["operations"]["post"]["inputSchema"]["$defs"]) == 61

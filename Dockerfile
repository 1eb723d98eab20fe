FROM python:3.14-slim

# LightGBM's wheel needs libgomp.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends libgomp1 \
    && rm -rf /var/lib/apt/lists/* \
    && pip install --no-cache-dir uv \
    && useradd --system --create-home cutterhead

ENV UV_SYSTEM_PYTHON=1 UV_NO_CACHE=1 UV_COMPILE_BYTECODE=1 PYTHONUNBUFFERED=1
WORKDIR /source

# Dependencies come first, so that a change to the code reuses their layer.
COPY pyproject.toml requirements.txt ./
RUN uv pip install --constraint requirements.txt --requirements pyproject.toml
COPY . .
RUN uv pip install --no-deps .

USER cutterhead
WORKDIR /home/cutterhead
EXPOSE 8000
ENTRYPOINT ["cutterhead"]
CMD ["web", "--host", "0.0.0.0"]

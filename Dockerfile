FROM python:3.14-slim-trixie

# Triton compiles a C launcher for its GPU kernels at run time. LightGBM needs libgomp.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends chromium gcc libc6-dev libgomp1 tzdata \
    && rm -rf /var/lib/apt/lists/* \
    && pip install --no-cache-dir uv

# Only the GPU trainer needs torch's CUDA build, which an empty value selects.
ARG TORCH_BACKEND=cpu
ENV UV_SYSTEM_PYTHON=1 UV_NO_CACHE=1 UV_COMPILE_BYTECODE=1
WORKDIR /opt/derlem
# The libraries get their own layer, which a change to the source does not rebuild.
COPY pyproject.toml requirements.lock ./
RUN uv pip install --constraints requirements.lock ${TORCH_BACKEND:+--torch-backend $TORCH_BACKEND} \
    --requirements pyproject.toml
COPY . .
RUN uv pip install --no-deps .

RUN useradd --uid 1000 --create-home derlem && install --directory --owner derlem /data
USER derlem
ENV DERLEM_HOME=/data
WORKDIR /data
VOLUME /data
ENTRYPOINT ["derlem"]
CMD ["serve", "--host", "0.0.0.0"]

# From the top of the repository: docker build -f config/Dockerfile -t toolsift .
FROM rust:1.100-trixie AS build
WORKDIR /source
COPY . .
RUN cargo install --locked --path . --root /built --no-track
# The search model goes into the image, so that a replica downloads nothing. `index` goes on
# without a model, so its file is checked.
RUN touch /built/config.toml \
    && TOOLSIFT_HOME=/built /built/bin/toolsift index \
    && mv /built/cache/models/* /built/model \
    && test -f /built/model/onnx/model_quantized.onnx \
    && chmod -R a+rX /built/model

FROM debian:trixie-slim
# curl is for health checks. tini reaps the processes that servers leave behind.
RUN apt-get update \
    && apt-get install -y --no-install-recommends ca-certificates curl tini \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --home-dir /var/lib/toolsift --create-home toolsift
COPY --from=build /built/bin/toolsift /usr/local/bin/toolsift
COPY --from=build /built/model /usr/share/toolsift/model

USER 10001:10001
WORKDIR /var/lib/toolsift
ENV TOOLSIFT_HOME=/var/lib/toolsift TOOLSIFT_LOG=info TOOLSIFT_LOG_FORMAT=json
EXPOSE 8080 9090
HEALTHCHECK --interval=5s --timeout=3s CMD ["curl", "-fsS", "http://127.0.0.1:8080/readyz"]
ENTRYPOINT ["tini", "--", "toolsift", "--config", "/etc/toolsift/config.toml"]
CMD ["serve", "--http", "0.0.0.0:8080", "--metrics", "0.0.0.0:9090"]

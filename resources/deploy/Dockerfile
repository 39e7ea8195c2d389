# The CLI and the CPU runner, with no Qt. From the root of the checkout:
#   docker build -f resources/deploy/Dockerfile -t isoprobe:0.1.0 .
FROM debian:12-slim AS build
ARG CMAKE_OPTION=-DISOPROBE_CUDA=OFF
COPY . /src
RUN /src/scripts/package --no-qt "$CMAKE_OPTION"

FROM debian:12-slim
COPY --from=build /src/build-packages/packages/*.deb /tmp/
RUN apt-get update -qq \
    && DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends /tmp/*.deb \
    && rm -rf /tmp/*.deb /var/lib/apt/lists/* \
    && useradd --uid 10001 --create-home isoprobe \
    && install -d -o isoprobe /work
USER 10001
WORKDIR /work
ENTRYPOINT ["isoprobe"]
CMD ["--help"]

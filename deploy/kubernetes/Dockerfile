# The server's image. In an unpacked release archive:
#   docker build -f deploy/kubernetes/Dockerfile -t REGISTRY/mikan:0.2.0 .
ARG JAVA=eclipse-temurin:21-jre
FROM ${JAVA}
COPY bin /opt/mikan/bin
COPY lib /opt/mikan/lib
COPY libexec /opt/mikan/libexec
ENV PATH=/opt/mikan/bin:$PATH MIKAN_JAVA_OPTS=-XX:MaxRAMPercentage=60
USER 10001:10001
ENTRYPOINT ["mikan"]

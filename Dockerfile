FROM debian:12 AS build
RUN apt-get update && apt-get install -y --no-install-recommends ca-certificates
COPY . /src
RUN /src/dev package
RUN /src/deploy/image-root.sh /src/dist/pyrometer-*.tar.gz /image

FROM scratch
COPY --from=build /image/etc /etc
COPY --from=build /image/usr /usr
COPY --from=build --chown=10001:10001 /image/tmp /tmp
COPY --from=build --chown=10001:10001 /image/var/lib/pyrometer /var/lib/pyrometer
USER 10001:10001
# The address is under the name that yields to the other, so that a user can set either.
ENV PATH=/usr/bin XDG_DATA_HOME=/var/lib PYROSCOPE_API_BIND_ADDR=0.0.0.0:4040
EXPOSE 4040
VOLUME /var/lib/pyrometer
ENTRYPOINT ["pyrometer"]
CMD ["server"]

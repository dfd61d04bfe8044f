FROM python:3.12-slim AS build
WORKDIR /src
COPY pyproject.toml requirements.lock README.md ./
COPY app app
COPY migrations migrations
RUN python -m venv /opt/pathjudge && /opt/pathjudge/bin/pip install --no-cache-dir -c requirements.lock .

FROM python:3.12-slim
RUN useradd --uid 10001 --create-home pathjudge && install -d -o pathjudge -m 700 /data
COPY --from=build /opt/pathjudge /opt/pathjudge
ENV PATH=/opt/pathjudge/bin:$PATH PATHJUDGE_HOME=/data PYTHONUNBUFFERED=1
USER 10001
VOLUME /data
EXPOSE 8000
ENTRYPOINT ["pathjudge"]
CMD ["serve", "--host", "0.0.0.0"]

FROM python:3.11-slim

# Set to [train] to add torch, or to [parquet] for the command to read Parquet files.
ARG EXTRAS=""

COPY . /source
RUN pip install --no-cache-dir --constraint /source/constraints.txt "/source${EXTRAS}" \
    && useradd --uid 10001 --create-home memlaw \
    && install --directory --owner memlaw --mode 700 /data

USER memlaw
WORKDIR /data
ENV MEMLAW_DATA_DIR=/data
EXPOSE 8000
CMD ["memlaw", "serve", "--host", "0.0.0.0"]

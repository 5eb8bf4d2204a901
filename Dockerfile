# test/cluster/install/distribution.test.ts replays these steps without a container engine, so keep to plain COPY and RUN.
FROM node:24-slim AS build
WORKDIR /app
COPY package.json package-lock.json .npmrc ./
RUN npm ci --ignore-scripts --no-audit --no-fund
COPY tsconfig.json ./
COPY scripts/mark-executable.js scripts/
COPY src src/
RUN npm run build && rm dist/.tsbuildinfo
RUN npm prune --omit=dev --ignore-scripts --no-audit --no-fund

FROM node:24-slim
WORKDIR /app
ENV NODE_ENV=production
COPY --from=build /app/node_modules node_modules/
COPY --from=build /app/dist dist/
COPY package.json ./
COPY policies policies/
# A number, so that the kubelet can verify runAsNonRoot. The files belong to root, so it can't change them.
USER 65532:65532
EXPOSE 8443 9090
ENTRYPOINT ["node", "/app/dist/cli/main.js"]
CMD ["serve"]

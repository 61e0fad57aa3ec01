<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"
         xsi:schemaLocation="http://maven.apache.org/POM/4.0.0 http://maven.apache.org/xsd/maven-4.0.0.xsd">
  <modelVersion>4.0.0</modelVersion>

  <parent>
    <groupId>dev.tuned</groupId>
    <artifactId>tuned-parent</artifactId>
    <version>0.2.0</version>
  </parent>

  <artifactId>catalog-tests</artifactId>
  <name>Tuned on Hive and Iceberg tables</name>
  <description>Tests on a Hive metastore and an Iceberg catalog. The cluster profile adds this module.</description>

  <properties>
    <module.name>dev.tuned.catalog</module.name>
    <maven.install.skip>true</maven.install.skip>
    <iceberg.artifact>iceberg-spark-runtime-3.5_2.12</iceberg.artifact>
  </properties>

  <dependencies>
    <dependency>
      <groupId>dev.tuned</groupId>
      <artifactId>tuned-core</artifactId>
      <version>${project.version}</version>
      <scope>test</scope>
    </dependency>
    <dependency>
      <groupId>org.apache.spark</groupId>
      <artifactId>spark-hive_${scala.binary.version}</artifactId>
      <version>${spark.version}</version>
      <scope>test</scope>
    </dependency>
    <dependency>
      <groupId>org.apache.iceberg</groupId>
      <artifactId>${iceberg.artifact}</artifactId>
      <version>1.12.0</version>
      <scope>test</scope>
    </dependency>
  </dependencies>

  <profiles>
    <profile>
      <id>spark-4.1</id>
      <properties>
        <iceberg.artifact>iceberg-spark-runtime-4.1_2.13</iceberg.artifact>
      </properties>
    </profile>
  </profiles>
</project>

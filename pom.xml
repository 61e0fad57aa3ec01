<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"
         xsi:schemaLocation="http://maven.apache.org/POM/4.0.0 http://maven.apache.org/xsd/maven-4.0.0.xsd"
         child.project.url.inherit.append.path="false">
  <modelVersion>4.0.0</modelVersion>

  <groupId>dev.tuned</groupId>
  <artifactId>tuned-parent</artifactId>
  <version>0.2.0</version>
  <packaging>pom</packaging>

  <name>Tuned</name>
  <description>Optimizer rules and fluent helpers that speed up Spark jobs and keep their results.</description>
  <url>${tuned.url}</url>

  <licenses>
    <license>
      <name>Apache-2.0</name>
      <url>https://www.apache.org/licenses/LICENSE-2.0</url>
    </license>
  </licenses>

  <developers>
    <developer>
      <name>The Tuned authors</name>
      <url>${tuned.url}</url>
    </developer>
  </developers>

  <scm child.scm.connection.inherit.append.path="false" child.scm.url.inherit.append.path="false">
    <connection>scm:git:${tuned.git.url}</connection>
    <url>${tuned.git.url}</url>
  </scm>

  <modules>
    <module>tuned-core</module>
    <module>tuned-delta</module>
    <module>samples</module>
  </modules>

  <properties>
    <maven.compiler.release>17</maven.compiler.release>
    <project.build.sourceEncoding>UTF-8</project.build.sourceEncoding>
    <project.build.outputTimestamp>2027-01-01T00:00:00Z</project.build.outputTimestamp>

    <!-- Placeholders, after the group id. Set both before publishing. -->
    <tuned.url>https://tuned.dev</tuned.url>
    <tuned.git.url>${tuned.url}/tuned.git</tuned.git.url>
    <!-- Only the two libraries are published, and their poms name no parent. -->
    <maven.deploy.skip>true</maven.deploy.skip>

    <!-- JUnit tags that are left out. The all-tests profile runs them too. -->
    <excludedGroups>slow</excludedGroups>
    <!-- A module that sets forkCount gives each of its JVMs a folder of its own. -->
    <tests.directory>${project.build.directory}</tests.directory>

    <!-- The libraries compile against the oldest Spark. The spark-* profiles test on the others. -->
    <scala.binary.version>2.12</scala.binary.version>
    <spark.version>3.5.10</spark.version>
    <spark.guava.version>14.0.1</spark.guava.version>
    <delta.artifact>delta-spark_2.12</delta.artifact>
    <delta.version>3.3.3</delta.version>

    <!-- InvalidBlockTag does not know Javadoc's @hidden. Javadoc checks the tags itself. -->
    <errorprone>-Xplugin:ErrorProne -XepDisableWarningsInGeneratedCode -Xep:InvalidBlockTag:OFF</errorprone>
    <spark.jvm.options>${maven.multiModuleProjectDirectory}/spark-jvm.options</spark.jvm.options>
  </properties>

  <dependencyManagement>
    <dependencies>
      <dependency>
        <groupId>org.junit</groupId>
        <artifactId>junit-bom</artifactId>
        <version>5.14.5</version>
        <type>pom</type>
        <scope>import</scope>
      </dependency>
    </dependencies>
  </dependencyManagement>

  <dependencies>
    <dependency>
      <groupId>org.jspecify</groupId>
      <artifactId>jspecify</artifactId>
      <version>1.0.1</version>
      <scope>provided</scope>
    </dependency>
    <dependency>
      <groupId>org.junit.jupiter</groupId>
      <artifactId>junit-jupiter</artifactId>
      <scope>test</scope>
    </dependency>
    <dependency>
      <groupId>org.assertj</groupId>
      <artifactId>assertj-core</artifactId>
      <version>3.27.7</version>
      <scope>test</scope>
    </dependency>
    <dependency>
      <groupId>net.jqwik</groupId>
      <artifactId>jqwik</artifactId>
      <version>1.9.3</version>
      <scope>test</scope>
    </dependency>
    <dependency>
      <groupId>com.tngtech.archunit</groupId>
      <artifactId>archunit</artifactId>
      <version>1.5.1</version>
      <scope>test</scope>
    </dependency>
  </dependencies>

  <build>
    <resources>
      <resource>
        <directory>src/main/resources</directory>
      </resource>
      <resource>
        <directory>${maven.multiModuleProjectDirectory}</directory>
        <includes>
          <include>LICENSE</include>
        </includes>
        <targetPath>META-INF</targetPath>
      </resource>
    </resources>
    <pluginManagement>
      <plugins>
        <plugin>
          <artifactId>maven-clean-plugin</artifactId>
          <version>3.5.0</version>
        </plugin>
        <plugin>
          <artifactId>maven-resources-plugin</artifactId>
          <version>3.3.1</version>
        </plugin>
        <plugin>
          <artifactId>maven-install-plugin</artifactId>
          <version>3.1.4</version>
        </plugin>
        <plugin>
          <artifactId>maven-deploy-plugin</artifactId>
          <version>3.1.4</version>
        </plugin>
        <plugin>
          <!-- Writes the pom that is published. It runs after shading, which drops what the jar holds. -->
          <groupId>org.codehaus.mojo</groupId>
          <artifactId>flatten-maven-plugin</artifactId>
          <version>1.7.3</version>
          <configuration>
            <flattenMode>ossrh</flattenMode>
            <outputDirectory>${project.build.directory}</outputDirectory>
          </configuration>
          <executions>
            <execution>
              <phase>package</phase>
              <goals>
                <goal>flatten</goal>
              </goals>
            </execution>
          </executions>
        </plugin>
        <plugin>
          <artifactId>maven-jar-plugin</artifactId>
          <version>3.4.2</version>
          <configuration>
            <archive>
              <manifestEntries>
                <Automatic-Module-Name>${module.name}</Automatic-Module-Name>
              </manifestEntries>
            </archive>
          </configuration>
        </plugin>
        <plugin>
          <artifactId>maven-source-plugin</artifactId>
          <version>3.3.1</version>
          <executions>
            <execution>
              <phase>package</phase>
              <goals>
                <goal>jar-no-fork</goal>
              </goals>
            </execution>
          </executions>
        </plugin>
        <plugin>
          <artifactId>maven-javadoc-plugin</artifactId>
          <version>3.11.2</version>
          <configuration>
            <doclint>all,-missing</doclint>
            <excludePackageNames>dev.tuned.internal:dev.tuned.internal.*:dev.tuned.delta.internal:dev.tuned.delta.internal.*</excludePackageNames>
            <legacyMode>true</legacyMode>
            <notimestamp>true</notimestamp>
            <quiet>true</quiet>
          </configuration>
          <executions>
            <execution>
              <phase>package</phase>
              <goals>
                <goal>jar</goal>
              </goals>
            </execution>
          </executions>
        </plugin>
      </plugins>
    </pluginManagement>
    <plugins>
      <plugin>
        <artifactId>maven-compiler-plugin</artifactId>
        <version>3.14.1</version>
        <configuration>
          <!-- Off: path and classfile, which report on Spark's jars, and serial, which takes any
               package named "internal" for the JDK's own and rejects Spark's lambdas there. -->
          <compilerArgs>
            <arg>-Xlint:all,-processing,-path,-classfile,-serial</arg>
            <arg>-Werror</arg>
            <arg>-XDcompilePolicy=simple</arg>
            <arg>--should-stop=ifError=FLOW</arg>
            <arg>${errorprone} -Xep:NullAway:ERROR -XepOpt:NullAway:AnnotatedPackages=dev.tuned</arg>
          </compilerArgs>
          <annotationProcessorPaths>
            <path>
              <groupId>com.google.errorprone</groupId>
              <artifactId>error_prone_core</artifactId>
              <version>2.42.0</version>
            </path>
            <path>
              <groupId>com.uber.nullaway</groupId>
              <artifactId>nullaway</artifactId>
              <version>0.14.4</version>
            </path>
          </annotationProcessorPaths>
        </configuration>
        <executions>
          <execution>
            <id>default-testCompile</id>
            <configuration>
              <compilerArgs combine.self="override">
                <arg>-Xlint:all,-processing,-path,-classfile,-serial</arg>
                <arg>-Werror</arg>
                <arg>-XDcompilePolicy=simple</arg>
                <arg>--should-stop=ifError=FLOW</arg>
                <arg>${errorprone} -XepOpt:NullAway:AnnotatedPackages=dev.tuned -Xep:NullAway:OFF</arg>
              </compilerArgs>
            </configuration>
          </execution>
        </executions>
      </plugin>
      <plugin>
        <artifactId>maven-surefire-plugin</artifactId>
        <version>3.5.4</version>
        <configuration>
          <!-- Tests run many short queries, which the first-tier compiler finishes soonest. -->
          <argLine>"@${spark.jvm.options}" -Xmx3g -XX:TieredStopAtLevel=1 -XX:ReservedCodeCacheSize=256m -XX:+UseParallelGC</argLine>
          <environmentVariables>
            <SPARK_LOCAL_IP>127.0.0.1</SPARK_LOCAL_IP>
          </environmentVariables>
          <systemPropertyVariables>
            <spark.ui.enabled>false</spark.ui.enabled>
          </systemPropertyVariables>
          <workingDirectory>${tests.directory}</workingDirectory>
          <runOrder>alphabetical</runOrder>
          <!-- Tests see the Guava that a cluster of this Spark would put first, and no other. -->
          <classpathDependencyExcludes>
            <exclude>com.google.guava:guava</exclude>
          </classpathDependencyExcludes>
          <additionalClasspathDependencies>
            <dependency>
              <groupId>com.google.guava</groupId>
              <artifactId>guava</artifactId>
              <version>${spark.guava.version}</version>
            </dependency>
          </additionalClasspathDependencies>
        </configuration>
      </plugin>
      <plugin>
        <groupId>com.diffplug.spotless</groupId>
        <artifactId>spotless-maven-plugin</artifactId>
        <version>3.11.0</version>
        <configuration>
          <java>
            <googleJavaFormat>
              <version>1.28.0</version>
            </googleJavaFormat>
          </java>
        </configuration>
        <executions>
          <execution>
            <goals>
              <goal>check</goal>
            </goals>
          </execution>
        </executions>
      </plugin>
    </plugins>
  </build>

  <profiles>
    <profile>
      <id>demo</id>
      <properties>
        <maven.test.skip>true</maven.test.skip>
        <maven.javadoc.skip>true</maven.javadoc.skip>
      </properties>
      <build>
        <defaultGoal>package</defaultGoal>
      </build>
    </profile>
    <profile>
      <id>all-tests</id>
      <properties>
        <excludedGroups/>
      </properties>
    </profile>
    <profile>
      <id>release</id>
      <build>
        <plugins>
          <plugin>
            <artifactId>maven-gpg-plugin</artifactId>
            <version>3.2.8</version>
            <executions>
              <execution>
                <goals>
                  <goal>sign</goal>
                </goals>
              </execution>
            </executions>
          </plugin>
        </plugins>
      </build>
    </profile>
    <profile>
      <id>cluster</id>
      <modules>
        <module>integration</module>
        <module>catalog-tests</module>
      </modules>
    </profile>
    <profile>
      <id>spark-4.0</id>
      <properties>
        <scala.binary.version>2.13</scala.binary.version>
        <spark.version>4.0.5</spark.version>
        <spark.guava.version>14.0.1</spark.guava.version>
        <delta.artifact>delta-spark_4.0_2.13</delta.artifact>
        <delta.version>4.4.1</delta.version>
      </properties>
    </profile>
    <profile>
      <id>spark-4.1</id>
      <properties>
        <scala.binary.version>2.13</scala.binary.version>
        <spark.version>4.1.4</spark.version>
        <spark.guava.version>33.4.8-jre</spark.guava.version>
        <delta.artifact>delta-spark_4.1_2.13</delta.artifact>
        <delta.version>4.4.1</delta.version>
      </properties>
    </profile>
    <profile>
      <id>spark-4.2</id>
      <properties>
        <scala.binary.version>2.13</scala.binary.version>
        <spark.version>4.2.1</spark.version>
        <spark.guava.version>33.6.0-jre</spark.guava.version>
        <delta.artifact>delta-spark_4.2_2.13</delta.artifact>
        <delta.version>4.4.1</delta.version>
      </properties>
    </profile>
    <profile>
      <id>spark-4.3</id>
      <properties>
        <scala.binary.version>2.13</scala.binary.version>
        <spark.version>4.3.0</spark.version>
        <spark.guava.version>33.6.0-jre</spark.guava.version>
      </properties>
    </profile>
  </profiles>
</project>
